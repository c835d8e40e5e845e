// Where each rank's time went.

import { Table, bar, byId, element, fill } from "./dom.js";
import { count, most, percent, size, span, sum } from "./format.js";

const KINDS = {
  compute: ["Compute", "Outside MPI"],
  communication: ["Communication", "Inside MPI, with something to do"],
  waiting: ["Waiting", "Inside MPI, until another rank or the network acts"],
};

const table = new Table(byId("ranks"), 16);
const total = (rank) => rank.compute + rank.communication + rank.waiting;

export const rewindRanks = () => table.rewind();

export function showRanks({ ranks, size: all, is_live, imbalance }) {
  const missing = ranks.length < all ? `; ${count(all - ranks.length)} did not report` : "";
  byId("ranks-hint").textContent = `Where the time ${is_live ? "has gone so far" : "went"}${missing}`;
  const share = ([kind, [name, title]]) =>
    element("span", { title }, element("span", { class: `swatch ${kind}` }), `${name} ${percent(sum(ranks, (rank) => rank[kind]) / sum(ranks, total))}`);
  const skew = imbalance != null && `Imbalance: the busiest rank computes ${percent(imbalance)} longer than the mean`;
  fill(byId("rank-summary"), Object.entries(KINDS).map(share), skew && element("span", { class: "hint" }, skew));

  const longest = most(ranks, total);
  const columns = [
    ["Rank", (rank) => rank.rank, "number"],
    ["Node", (rank) => rank.node],
    ["", (rank) => bar(...Object.keys(KINDS).map((kind) => [kind, rank[kind] / longest]))],
    ...Object.entries(KINDS).map(([kind, [name]]) => [name, (rank) => span(rank[kind]), "number"]),
    ["Memory", (rank) => rank.peak_memory && size(rank.peak_memory), "number"],
    ["Sent", (rank) => size(rank.sent), "number"],
  ];
  if (ranks.some((rank) => rank.doing !== "ended")) columns.push([is_live ? "Now" : "Last", (rank) => rank.doing, "prose"]);
  table.show(columns, ranks, "No rank has reported.");
}
