// Builds elements. A string always becomes text, and never markup.

import { colourOf, count } from "./format.js";

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat().filter((child) => child != null && child !== false);

export function element(tag, { style, ...attributes } = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  Object.assign(made.style, style);
  made.append(...present(children));
  return made;
}

// Leaves alone the children that have not changed, so that selections and focus outlive a refresh.
export function fill(parent, ...children) {
  const fresh = [...element("div", {}, ...children).childNodes];
  fresh.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (old.hasChildNodes() && old.cloneNode().isEqualNode(child.cloneNode())) fill(old, ...child.childNodes);
    else old.replaceWith(child);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

export const hint = (text) => element("span", { class: "hint" }, text);
export const badge = (state) => element("span", { class: `state ${state}` }, state);
export const swatch = (job) => element("span", { class: "swatch", style: { background: colourOf(job) } });

// `parts` are pairs of a class and a share of the whole.
export function bar(...parts) {
  const part = ([kind, share]) => element("span", { class: kind, style: { width: `${100 * (share || 0)}%` } });
  return element("div", { class: "bar" }, parts.map(part));
}

// Holds one page of its rows at a time. A column is a title, a cell's content, and perhaps a class.
export class Table {
  #page = 0;
  #shown;

  constructor(parent, pageSize) {
    this.pageSize = pageSize;
    this.holder = element("div", { class: "scroller" });
    this.range = hint("");
    [this.back, this.on] = ["Previous", "Next"].map((label) => element("button", {}, label));
    this.back.onclick = () => this.#turn(-1);
    this.on.onclick = () => this.#turn(1);
    this.footer = element("footer", {}, this.range, this.back, this.on);
    parent.append(this.holder, this.footer);
  }

  rewind() {
    this.#page = 0;
  }

  #turn(pages) {
    this.#page += pages;
    this.show(...this.#shown);
  }

  show(columns, rows, ifEmpty) {
    this.#shown = [columns, rows, ifEmpty];
    const pages = Math.ceil(rows.length / this.pageSize);
    this.#page = Math.max(0, Math.min(this.#page, pages - 1));
    const first = this.#page * this.pageSize;
    const page = rows.slice(first, first + this.pageSize);
    const heading = ([title, , kind = ""]) => element("th", { class: kind }, title);
    const line = (row) =>
      element("tr", {}, columns.map(([, content, kind = ""]) => element("td", { class: kind }, content(row))));
    const head = element("thead", {}, element("tr", {}, columns.map(heading)));
    const table = element("table", {}, head, element("tbody", {}, page.map(line)));
    fill(this.holder, rows.length ? table : element("p", { class: "nothing" }, ifEmpty));
    this.range.textContent = `${count(first + 1)}–${count(first + page.length)} of ${count(rows.length)}`;
    this.back.disabled = this.#page === 0;
    this.on.disabled = this.#page >= pages - 1;
    this.footer.hidden = pages < 2;
  }
}
