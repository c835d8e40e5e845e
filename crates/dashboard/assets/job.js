// The view of one job.

import { ask, showUser } from "./api.js";
import { cancelButton } from "./cancel.js";
import { Table, badge, bar, byId, element, fill, swatch } from "./dom.js";
import { clock, count, expectedStart, plural, size, span, timeUsed } from "./format.js";
import { followLog } from "./log.js";
import { rewindRanks, showRanks } from "./ranks.js";
import { showTraffic } from "./traffic.js";

const steps = new Table(byId("steps"), 10);

// Gives what refreshes the view. Without a `step`, the controller picks one.
export function openJob(id, step) {
  byId("profile").hidden = byId("log-section").hidden = true;
  rewindRanks();
  const readLog = followLog(id);
  return async (signal) => {
    const status = await ask(`jobs/${id}`, { signal });
    const { job, details } = status;
    document.title = `Job ${job.label} – Gangway`;
    byId("job").hidden = false;
    showUser(status.user);
    showStatus(status);
    let [profile, hasMore] = [null, false];
    // One that was requeued waits again, and still has its earlier output.
    if (details && !job.tasks && (job.started || status.requeues)) {
      byId("log-section").hidden = false;
      hasMore = await readLog(signal);
      profile = await ask(`jobs/${id}/profile${step ? `/${step}` : ""}`, { signal });
    }
    showSteps(status, profile?.step ?? Number(step));
    byId("profile").hidden = !profile;
    if (profile) {
      showRanks(profile);
      showTraffic(profile);
    }
    return hasMore ? "more" : job.ended && "done";
  };
}

function showStatus(status) {
  const { job, user, details, particulars } = status;
  const title = element("h1", {}, swatch(job), `${job.tasks ? "Array" : "Job"} ${job.label}: `, element("bdi", {}, job.name));
  fill(byId("job-title"), title, badge(job.state), cancelButton(job, user));
  const notes = [
    job.reason,
    ...(details?.notes ?? []),
    ...(details?.unopened ?? []).map((path) => `Could not open ${path}`),
    !details && `Only ${job.owner} and admins can see its arguments, ranks and output.`,
  ];
  const paragraphs = notes.filter(Boolean).map((note) => element("p", {}, note));
  fill(byId("job-notes"), paragraphs, particulars.length > 0 && element("pre", {}, particulars.join("\n")));
  const fact = ([name, content, kind = ""]) =>
    element("div", { class: kind }, element("dt", {}, name), element("dd", {}, content));
  fill(byId("facts"), facts(status).filter(([, content]) => content).map(fact));
}

function facts({ job, now, details, ...status }) {
  const when = (time) => time && new Date(time).toLocaleString();
  const link = (href, text) => element("a", { href }, text);
  const used = job.started && job.limit && !job.tasks && bar(["compute", ((job.ended ?? now) - job.started) / job.limit]);
  const results = details?.results;
  return [
    ["User", job.owner],
    ["Partition", job.partition],
    ["Account", status.account],
    ["Size", `${plural(status.ranks, "rank")}, ${plural(job.cpus, "CPU")}`],
    ["Nodes", job.nodes],
    ["Tasks", job.tasks && link(`#find/${job.id}_`, plural(job.tasks.count, "task"))],
    ["Array", job.array && link(`#job/${job.array}`, job.array)],
    [used ? "Time / limit" : "Time", [timeUsed(job, now), used || null]],
    ["Submitted", when(job.submitted)],
    ["Expected start", job.state === "PENDING" && expectedStart(job, now)],
    ["Started", when(job.started)],
    ["Ended", when(job.ended)],
    ["Exit code", status.exit_code?.toString()],
    ["Requeued", status.requeues && plural(status.requeues, "time")],
    ["CPU time", status.cpu_time && span(status.cpu_time)],
    ["Peak memory of a node", status.peak_memory && size(status.peak_memory)],
    ["Results", results?.files && `${plural(results.files, "file")}, ${size(results.size)}`],
    ["Command", details?.args.length && element("code", {}, details.args.join(" ")), "wide"],
  ];
}

function showSteps({ job, now, details, steps: rows }, chosen) {
  byId("steps-section").hidden = !rows.length;
  const name = ({ id, number }) =>
    element(id === chosen || !details ? "strong" : "a", { href: `#job/${job.id}/${id}` }, `${job.label}.${number}`);
  const columns = [
    ["Step", name],
    ["Name", (step) => step.name, "name"],
    ["State", (step) => badge(step.state)],
    ["Ranks", (step) => count(step.ranks), "number"],
    ["Time", (step) => clock((step.ended ?? now) - step.started), "number"],
    ["Nodes", (step) => step.nodes, "prose"],
  ];
  steps.show(columns, rows);
}
