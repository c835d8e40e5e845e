// What the canvases share: sharp pixels, axes, and tooltips.

import { byId, element, fill } from "./dom.js";
import { DAY, HOUR, MINUTE, date, timeOfDay } from "./format.js";

const TICKS = [1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE)
  .concat([1, 2, 3, 6, 12].map((hours) => hours * HOUR), [1, 2, 7].map((days) => days * DAY));

export const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Calls `draw` whenever what is on a canvas would no longer fit the page.
export function onRestyle(draw) {
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

// Clears the canvas, and gives a context that counts in CSS pixels.
export function pen(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

// Draws time along the bottom, and amounts up to `top` at the side. Gives the scales.
export function plot(canvas, from, to, top, label) {
  const context = pen(canvas);
  const [left, right, ceiling, floor] = [46, canvas.clientWidth - 4, 16, canvas.clientHeight - 20];
  const x = (time) => left + ((Math.min(Math.max(time, from), to) - from) / (to - from)) * (right - left);
  const y = (amount) => floor - (amount / top) * (floor - ceiling);
  const [line, faint] = [theme("line"), theme("faint")];
  const mark = (rule, ...text) => {
    context.fillStyle = line;
    context.fillRect(...rule);
    context.fillStyle = faint;
    context.fillText(...text);
  };
  Object.assign(context, { font: "11px system-ui, sans-serif", textBaseline: "middle", textAlign: "right" });
  for (const amount of new Set([0, Math.round(top / 2), top])) {
    mark([left, y(amount), right - left, 1], label(amount), left - 6, y(amount));
  }
  context.textAlign = "center";
  const tick = TICKS.find((tick) => (tick / (to - from)) * (right - left) > 64) ?? 28 * DAY;
  const zone = new Date(from).getTimezoneOffset() * MINUTE;
  for (let time = Math.ceil((from - zone) / tick) * tick + zone; x(time) < right - 16; time += tick) {
    const isMidnight = (time - zone) % DAY === 0;
    mark([x(time), ceiling, 1, floor - ceiling], (isMidnight ? date : timeOfDay)(time), x(time), floor + 12);
  }
  return { context, x, y, left, right, ceiling, floor };
}

// `find` takes a point of the canvas. It gives the `lines` of a tooltip and perhaps a `link`, or nothing.
export function explain(canvas, find) {
  const tip = byId("tip");
  canvas.onmousemove = ({ offsetX, offsetY, clientX, clientY }) => {
    const found = find(offsetX, offsetY);
    tip.hidden = !found;
    canvas.style.cursor = found?.link ? "pointer" : "";
    if (!found) return;
    fill(tip, found.lines.filter(Boolean).map((line) => element("div", {}, line)));
    const beside = (at, size, room) => `${Math.max(0, at + size + 30 > room ? at - size - 12 : at + 12)}px`;
    tip.style.left = beside(clientX, tip.offsetWidth, innerWidth);
    tip.style.top = beside(clientY, tip.offsetHeight, innerHeight);
  };
  canvas.onmouseleave = () => (tip.hidden = true);
  canvas.onclick = ({ offsetX, offsetY }) => {
    const link = find(offsetX, offsetY)?.link;
    if (link) location.hash = link;
  };
}
