// Jobs as blocks: as wide as their time, and as high as their CPUs.

import { explain, plot, theme } from "./chart.js";
import { byId, element, fill } from "./dom.js";
import { DAY, MINUTE, colourOf, count, describe, moment, most } from "./format.js";

// The share of the chart that lies before now.
const PAST = 0.2;
// Fitting all of a long queue would leave every block too small to read.
const FITTED_JOBS = 300;

// A `length` of 0 fits the jobs.
export function showTimeline(cluster, length) {
  const { now } = cluster;
  const all = cluster.jobs.flatMap((job) => stay(job, now)).sort((a, b) => a.start - b.start || b.end - a.end);
  length ||= fit(all, now);
  const [from, to] = [now - PAST * length, now + (1 - PAST) * length];
  const blocks = stack(all.filter(({ start, end }) => end > from && start < to));
  const top = Math.max(1, cluster.cpus, most(blocks, (block) => block.high));
  const canvas = byId("timeline");
  const frame = plot(canvas, from, to, top, count);
  const { context, x, y } = frame;
  const boxes = blocks.map(({ job, start, end, low, high }) => {
    return { job, left: x(start), top: y(high), width: Math.max(x(end) - x(start), 1), height: y(low) - y(high) };
  });
  showBookings(cluster, frame);
  const ink = theme("ink");
  context.textAlign = "left";
  for (const box of boxes) drawBox(context, box, x(now), ink);
  Object.assign(context, { globalAlpha: 1, fillStyle: ink, textAlign: "center" });
  context.fillRect(x(now) - 0.5, frame.ceiling - 3, 1.5, frame.floor - frame.ceiling + 3);
  context.fillText("now", x(now), 6);
  explain(canvas, (atX, atY) => {
    const holds = ({ left, top, width, height }) => atX >= left && atX <= left + width && atY >= top && atY <= top + height;
    const job = boxes.findLast(holds)?.job;
    return job && { lines: describe(job, now), link: `job/${job.id}` };
  });
}

// When a job held its CPUs, or should. One that has not ended is taken to use all its time.
function stay(job, now) {
  const start = job.started ?? job.expected;
  if (job.tasks || start == null) return [];
  return [{ job, start, end: job.ended ?? start + (job.limit ?? Infinity) }];
}

function fit(stays, now) {
  const running = stays.filter(({ job }) => job.state === "RUNNING");
  const planned = stays.filter(({ job }) => job.state === "PENDING").slice(0, FITTED_JOBS);
  const ahead = most([...running, ...planned], ({ start, end }) => (end < Infinity ? end : start) - now);
  return Math.min(Math.max((1.03 * ahead) / (1 - PAST), 10 * MINUTE), 14 * DAY);
}

// Gives each stay, in order of start, the lowest bands of CPUs that are free. It may get several.
function stack(stays) {
  // A forecast starts a job at the very end of another, but their clocks differ a little.
  const slack = 250;
  const blocks = [];
  const ends = [...stays].sort((a, b) => a.end - b.end);
  const free = [{ low: 0, high: Infinity }];
  let ended = 0;
  for (const stay of stays) {
    const margin = stay.job.started ? 0 : slack;
    for (; ends[ended].bands && ends[ended].end <= stay.start + margin; ended++) {
      ends[ended].bands.forEach((band) => release(free, band));
    }
    stay.bands = take(free, stay.job.cpus);
    for (const band of stay.bands) blocks.push({ ...stay, ...band });
  }
  return blocks;
}

// `free` is in order, and its last band is endless.
function take(free, cpus) {
  const bands = [];
  while (cpus > 0) {
    const { low, high } = free[0];
    const taken = Math.min(cpus, high - low);
    bands.push({ low, high: low + taken });
    cpus -= taken;
    if (low + taken === high) free.shift();
    else free[0] = { low: low + taken, high };
  }
  return bands;
}

function release(free, { low, high }) {
  let first = free.findIndex((band) => band.low >= high);
  let past = first;
  if (free[past].low === high) high = free[past++].high;
  if (free[first - 1]?.high === low) low = free[--first].low;
  free.splice(first, past - first, { low, high });
}

function drawBox(context, { job, left, top, width, height }, nowAt, ink) {
  const gap = width > 4 && height > 4 ? 1 : 0;
  const isRunning = job.state === "RUNNING";
  context.fillStyle = context.strokeStyle = colourOf(job);
  context.globalAlpha = isRunning ? 1 : job.ended ? 0.5 : 0.3;
  context.fillRect(left, top + gap, width - gap, height - gap);
  context.globalAlpha = 1;
  if (job.state === "PENDING" && gap) context.strokeRect(left + 0.5, top + 1.5, width - 2, height - 2);
  // The line of now would strike a label through.
  const start = isRunning ? nowAt : left;
  const room = left + width - start - 9;
  if (room < 12 || height < 12) return;
  const text = [`${job.label} ${job.name}`, job.label].find((text) => context.measureText(text).width < room);
  context.fillStyle = isRunning ? "#10161d" : ink;
  if (text) context.fillText(text, start + 5, top + height / 2 + 1);
}

function showBookings({ bookings, now }, { context, x, ceiling, floor }) {
  Object.assign(context, { fillStyle: theme("faint"), globalAlpha: 0.18 });
  for (const { start, end } of bookings) context.fillRect(x(start), ceiling, x(end) - x(start), floor - ceiling);
  const line = ({ name, nodes, start, end }) =>
    element("div", {}, `Booked for ${name}, in grey: ${nodes || "every node"}, ${moment(start, now)} to ${moment(end, now)}`);
  fill(byId("bookings"), bookings.map(line));
}
