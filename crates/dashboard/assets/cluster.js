// The view of the whole cluster.

import { ask, showUser } from "./api.js";
import { onRestyle } from "./chart.js";
import { bar, byId, element, fill, hint } from "./dom.js";
import { count, percent, plural, size, sum } from "./format.js";
import { showMap } from "./map.js";
import { searchFor, showQueue } from "./queue.js";
import { showTimeline } from "./timeline.js";
import { showUtilisation } from "./utilisation.js";

let cluster;

onRestyle(drawCharts);
byId("span").onchange = drawCharts;

// Gives what refreshes the view.
export function openCluster(search) {
  document.title = "Gangway";
  if (search) searchFor(search);
  let mustScroll = Boolean(search);
  const show = () => {
    byId("cluster").hidden = false;
    showUser(cluster.user);
    showTotals(cluster);
    showQueue(cluster);
    drawCharts();
    if (mustScroll) byId("jobs").scrollIntoView();
    mustScroll = false;
  };
  if (cluster) show();
  return async (signal) => {
    cluster = index(await ask("overview", { signal }));
    show();
  };
}

function drawCharts() {
  if (byId("cluster").hidden) return;
  showMap(cluster);
  showTimeline(cluster, Number(byId("span").value));
  showUtilisation(cluster, Number(byId("span").value));
}

function index(overview) {
  const byNumber = new Map(overview.jobs.map((job) => [job.id, job]));
  for (const node of overview.nodes) {
    for (const [id, cpus] of node.seats) {
      const job = byNumber.get(id);
      if (!job || job.ended) continue;
      // An exclusive job holds more than it asked for.
      job.cpus = (job.seatedOn ? job.cpus : 0) + cpus;
      (job.seatedOn ??= []).push(node.name);
    }
  }
  const up = overview.nodes.filter((node) => node.state !== "DOWN");
  return { ...overview, byNumber, up, cpus: sum(up, (node) => node.cpus) };
}

function showTotals({ nodes, up, jobs }) {
  const total = (title, figure, detail, more) =>
    element("div", { class: "total" }, hint(title), element("strong", {}, figure), hint(detail), more);
  const share = (title, part, whole, spell) => {
    const [used, all] = [part, whole].map((key) => sum(up, (node) => node[key]));
    return all > 0 && total(title, percent(used / all), `${spell(used)} of ${spell(all)}`, bar(["compute", used / all]));
  };
  const live = jobs.filter((job) => !job.ended);
  const running = live.filter((job) => job.started && !job.tasks);
  const waiting = (job) => job.tasks?.unissued ?? (job.started ? 0 : 1);
  const drained = up.filter((node) => node.drained != null).length;
  fill(
    byId("totals"),
    share("CPUs in use", "cpus_used", "cpus", count),
    share("Memory reserved", "memory_reserved", "memory", size),
    share("GPUs in use", "gpus_used", "gpus", count),
    total("Nodes up", count(up.length), `${count(nodes.length - up.length)} down, ${count(drained)} drained`),
    total("Jobs running", count(running.length), `of ${plural(new Set(running.map((job) => job.owner)).size, "user")}`),
    total("Jobs waiting", count(sum(live, waiting)), `for ${plural(sum(live, (job) => waiting(job) * job.cpus), "CPU")}`),
  );
}
