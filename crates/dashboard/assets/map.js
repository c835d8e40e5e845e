// The nodes, each with a square for each of its CPUs.

import { explain, pen, theme } from "./chart.js";
import { byId, element, fill, hint, swatch } from "./dom.js";
import { colourOf, count, describe, size, sum } from "./format.js";

const LEGEND = 14;

export function showMap(cluster) {
  const { nodes } = cluster;
  const cpus = sum(nodes, (node) => node.cpus);
  const pitch = cpus <= 128 ? 26 : cpus <= 1024 ? 17 : cpus <= 4096 ? 10 : 5;
  const empty = theme("empty");
  const map = byId("map");
  map.classList.toggle("dense", pitch <= 10);
  const roll = nodes.map((node) => node.name).join();
  if (map.dataset.roll !== roll) {
    map.dataset.roll = roll;
    map.replaceChildren(...nodes.map(card));
    if (!nodes.length) map.append(hint("No node has joined. `gangway invite node` lets one in."));
  }
  nodes.forEach((node, index) => showNode(map.children[index], node, cluster, pitch, empty));
  showLegend(cluster);
}

function card({ name }) {
  return element("div", {}, element("a", { href: `#find/${name}` }), element("canvas", { role: "img" }));
}

function showNode(card, node, cluster, pitch, empty) {
  const [title, canvas] = card.children;
  const isOdd = node.state === "DOWN" || node.drained != null;
  card.className = `node ${node.state}`;
  title.textContent = isOdd && pitch > 10 ? `${node.name} ${node.state.toLowerCase()}` : node.name;
  title.title = facts(node).filter(Boolean).join("\n");
  canvas.ariaLabel = `${node.cpus_used} of ${node.cpus} CPUs in use`;

  // A job that started after the queue was listed is known only by its id.
  const holders = node.seats.flatMap(([id, cpus]) => Array(cpus).fill(cluster.byNumber.get(id) ?? { id }));
  const columns = 2 ** Math.ceil(Math.log2(Math.max(Math.sqrt(2 * node.cpus), 64 / pitch)));
  const [width, height] = [columns * pitch, Math.ceil(node.cpus / columns) * pitch];
  explain(canvas, (x, y) => {
    const job = holders[Math.floor(y / pitch) * columns + Math.floor(x / pitch)];
    if (!job) return { lines: facts(node) };
    return { lines: job.label ? describe(job, cluster.now) : [`Job ${job.id}`], link: `job/${job.id}` };
  });

  const look = JSON.stringify([node.seats, node.cpus, isOdd, pitch, empty, devicePixelRatio]);
  if (canvas.look === look) return;
  canvas.look = look;
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = pen(canvas, width, height);
  const side = pitch - (pitch > 10 ? 2 : 1);
  const closed = theme(node.state === "DOWN" ? "bad" : "warning");
  for (let cpu = 0; cpu < node.cpus; cpu++) {
    const job = holders[cpu];
    if (cpu === 0 || job !== holders[cpu - 1]) {
      context.fillStyle = job ? colourOf(job) : isOdd ? closed : empty;
      context.globalAlpha = !job && isOdd ? 0.16 : 1;
    }
    context.fillRect((cpu % columns) * pitch, Math.floor(cpu / columns) * pitch, side, side);
  }
}

function facts(node) {
  return [
    `${node.name}: ${node.state}`,
    node.drained,
    `${node.cpus_used} of ${node.cpus} CPUs, ${size(node.memory_reserved)} of ${size(node.memory)}`,
    node.gpus > 0 && `${node.gpus_used} of ${node.gpus} GPUs`,
    `Partitions: ${node.partitions.join(", ") || "none"}`,
  ];
}

function showLegend({ jobs }) {
  const seated = jobs.filter((job) => job.seatedOn).sort((a, b) => b.cpus - a.cpus || a.id - b.id);
  const entry = (job) => element("a", { href: `#job/${job.id}` }, swatch(job), hint(job.label), ` ${job.name}`);
  const rest = seated.length - LEGEND;
  fill(byId("legend"), seated.slice(0, LEGEND).map(entry), rest > 0 && hint(`and ${count(rest)} more`));
}
