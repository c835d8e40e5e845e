// The share of CPUs that jobs held, worked out from their starts and ends.

import { explain, plot, theme } from "./chart.js";
import { byId } from "./dom.js";
import { DAY, MINUTE, moment, most, percent, plural, span, sum } from "./format.js";

const SLICES = 200;

// A `length` of 0 goes back to the first start, up to a day.
export function showUtilisation({ jobs, now, cpus, known_since }, length) {
  const ran = jobs.filter((job) => job.started && !job.tasks);
  length ||= Math.min(Math.max(most(ran, (job) => now - job.started), 2 * MINUTE), DAY);
  const from = Math.min(Math.max(now - length, known_since ?? 0), now - 1000);
  const slice = (now - from) / SLICES;
  const used = meanCpus(ran, from, slice, now);
  const all = Math.max(cpus, 1, Math.round(most(used, Number)));
  const canvas = byId("utilisation");
  const { context, x, y, left, right } = plot(canvas, from, now, 100, (amount) => `${amount}%`);
  const outline = new Path2D();
  used.forEach((held, index) => {
    for (const edge of [index, index + 1]) outline.lineTo(x(from + edge * slice), y((100 * held) / all));
  });
  context.strokeStyle = context.fillStyle = theme("compute");
  context.lineWidth = 1.5;
  context.stroke(outline);
  outline.lineTo(right, y(0));
  outline.lineTo(left, y(0));
  context.globalAlpha = 0.2;
  context.fill(outline);
  byId("mean-use").textContent = `${percent(sum(used, Number) / SLICES / all)} of CPUs over the last ${span(now - from)}`;
  explain(canvas, (atX) => {
    const index = Math.floor(((atX - left) / (right - left)) * SLICES);
    if (used[index] == null) return null;
    return { lines: [moment(from + index * slice, now), `${percent(used[index] / all)}, ${plural(Math.round(used[index]), "CPU")}`] };
  });
}

function meanCpus(jobs, from, slice, now) {
  const used = Array(SLICES).fill(0);
  for (const job of jobs) {
    const [start, end] = [job.started, job.ended ?? now].map((time) => Math.max(0, (time - from) / slice));
    for (let index = Math.floor(start); index < Math.min(end, SLICES); index++) {
      used[index] += job.cpus * (Math.min(end, index + 1) - Math.max(start, index));
    }
  }
  return used;
}
