// The table of jobs, with its filters.

import { cancelButton } from "./cancel.js";
import { Table, badge, byId, element, swatch } from "./dom.js";
import { count, expectedStart, moment, plural, timeUsed } from "./format.js";

const TABS = {
  queue: [(job) => !job.ended, "No job waits or runs."],
  running: [(job) => job.state === "RUNNING", "No job runs."],
  waiting: [(job) => job.state === "PENDING", "No job waits."],
  ended: [(job) => job.ended, "No job has ended."],
};

const table = new Table(byId("queue"), 50);
let tab = "queue";
let cluster;

function refilter() {
  table.rewind();
  if (cluster) showQueue(cluster);
}

byId("search").oninput = byId("mine").onchange = refilter;
for (const button of byId("tabs").children) {
  button.onclick = () => {
    tab = button.value;
    for (const other of byId("tabs").children) other.ariaPressed = other === button;
    refilter();
  };
}

export function searchFor(text) {
  byId("search").value = text;
  table.rewind();
}

export function showQueue(latest) {
  cluster = latest;
  const [isInTab, ifEmpty] = TABS[tab];
  const tests = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
  if (byId("mine").checked) tests.push((job) => job.owner === cluster.user.name);
  const jobs = cluster.jobs.filter((job) => isInTab(job) && tests.every((test) => test(job)));
  table.show(columns(cluster), jobs.sort(inOrder), tests.length ? "No job matches." : ifEmpty);
}

// Ids and the names of nodes must match whole, or 1 would find 10.
function matcher(word) {
  const isIt = (name) => name.toLowerCase() === word;
  if (tab !== "ended" && cluster.nodes.some((node) => isIt(node.name))) return (job) => job.seatedOn?.some(isIt);
  if (/^\d+_$/.test(word)) return (job) => job.label.startsWith(word);
  if (/^\d+(_\d+)?$/.test(word)) {
    return (job) => job.label === word || job.array === Number(word) || job.name.includes(word);
  }
  return (job) => [job.name, job.owner, job.partition, job.state, job.reason, job.nodes].join(" ").toLowerCase().includes(word);
}

// What runs, and then what starts soonest. Of ended jobs, the last comes first.
function inOrder(a, b) {
  const turn = (job) => (job.ended ? -job.ended : job.started ? 0 : job.expected ?? Number.MAX_VALUE);
  return turn(a) - turn(b) || a.id - b.id;
}

function columns({ now, user }) {
  const link = (job, ...content) => element("a", { href: `#job/${job.id}`, title: job.name }, ...content);
  const start = (job) => (job.started ? moment(job.started, now) : job.ended ? "" : expectedStart(job, now));
  return [
    ["Job", (job) => link(job, swatch(job), job.label)],
    ["Name", (job) => job.name, "name"],
    ["User", (job) => job.owner],
    ["Partition", (job) => job.partition],
    ["State", (job) => badge(job.state)],
    ["CPUs", (job) => count(job.cpus), "number"],
    ["Time / limit", (job) => timeUsed(job, now), "number"],
    [tab === "ended" ? "Start" : "Start, or expected", start],
    ["Nodes, or reason", whereabouts, "prose"],
    ["", (job) => cancelButton(job, user), "number"],
  ];
}

function whereabouts({ tasks, reason, nodes, ended }) {
  if (!tasks) return reason ?? nodes;
  const unissued = tasks.unissued && !ended ? `, ${count(tasks.unissued)} still to be queued` : "";
  return `Array of ${plural(tasks.count, "task")}${unissued}${reason ? `. ${reason}` : ""}`;
}
