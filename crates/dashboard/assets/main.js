// Shows the view that the address names.
//
// cluster   the first view: map, timeline, utilisation, queue
// job       a job's view: ranks, traffic, log
// api       asks the server, again and again
// cancel    asks before it ends a job
// dom, chart, format   elements and tables; canvases and axes; numbers, times and colours

import { watch } from "./api.js";
import { offerCancelling } from "./cancel.js";
import { openCluster } from "./cluster.js";
import { byId } from "./dom.js";
import { openJob } from "./job.js";

let watcher;

function route() {
  const [, job, step] = location.hash.match(/^#job\/(\d+)(?:\/(\d+))?$/) ?? [];
  const [, search] = location.hash.match(/^#find\/([\w.-]+)$/) ?? [];
  watcher?.stop();
  for (const id of ["cluster", "job", "tip", "trouble"]) byId(id).hidden = true;
  watcher = watch(job ? openJob(job, step) : openCluster(search));
}

addEventListener("hashchange", route);
offerCancelling(() => watcher.hurry());
route();
