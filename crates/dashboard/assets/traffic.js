// The bytes that each rank sent to each other, as a matrix.

import { explain, onRestyle, pen, theme } from "./chart.js";
import { byId, element, fill, hint } from "./dom.js";
import { most, size } from "./format.js";

const MARGIN = 42;

let shown;

onRestyle(() => byId("traffic").clientWidth && showTraffic(shown));

const shade = (depth) => `oklch(${0.86 - 0.38 * depth} ${0.08 + 0.09 * depth} ${190 + 80 * depth})`;

export function showTraffic(profile) {
  shown = profile;
  const { traffic, ranks_per_bin: perBin } = profile;
  const canvas = byId("traffic");
  const context = pen(canvas);
  const bins = Math.max(1, Math.ceil(profile.size / perBin));
  const side = canvas.clientWidth - MARGIN;
  const pitch = side / bins;
  const flows = traffic.filter(([, , bytes]) => bytes > 0);
  const largest = most(flows, ([, , bytes]) => bytes);
  const least = flows.reduce((least, [, , bytes]) => Math.min(least, bytes), largest);
  // On a linear scale the halos would hide every reduction.
  const depth = (bytes) => (largest > least ? Math.log(bytes / least) / Math.log(largest / least) : 1);

  context.fillStyle = theme("ground");
  context.fillRect(MARGIN, MARGIN, side, side);
  const cell = pitch > 6 ? pitch - 1 : pitch;
  for (const [from, to, bytes] of flows) {
    context.fillStyle = shade(depth(bytes));
    context.fillRect(MARGIN + to * pitch, MARGIN + from * pitch, cell, cell);
  }
  drawAxes(context, bins, pitch, perBin);

  byId("traffic-hint").textContent = perBin > 1 ? `Bytes sent, ${perBin} ranks to a square` : "Bytes sent, rank to rank";
  const background = `linear-gradient(to right, ${[0, 0.5, 1].map(shade).join()})`;
  const ramp = element("span", { class: "ramp", title: "Logarithmic", style: { background } });
  fill(byId("traffic-scale"), flows.length ? [hint(size(least)), ramp, hint(size(largest))] : hint("Nothing was sent."));

  const name = (bin) => (perBin > 1 ? `ranks ${bin * perBin}–${Math.min((bin + 1) * perBin, profile.size) - 1}` : `rank ${bin}`);
  explain(canvas, (x, y) => {
    const [to, from] = [x, y].map((at) => Math.floor((at - MARGIN) / pitch));
    if (Math.min(to, from) < 0 || Math.max(to, from) >= bins) return null;
    const bytes = flows.find((flow) => flow[0] === from && flow[1] === to)?.[2] ?? 0;
    return { lines: [size(bytes), `from ${name(from)} to ${name(to)}`] };
  });
}

function drawAxes(context, bins, pitch, perBin) {
  Object.assign(context, { font: "11px system-ui, sans-serif", textBaseline: "middle", fillStyle: theme("faint") });
  const stride = 2 ** Math.max(0, Math.ceil(Math.log2((bins * perBin > 100 ? 40 : 18) / pitch)));
  for (let bin = 0; bin < bins; bin += stride) {
    const at = MARGIN + (bin + 0.5) * pitch;
    context.textAlign = "center";
    context.fillText(bin * perBin, at, MARGIN - 9);
    context.textAlign = "right";
    context.fillText(bin * perBin, MARGIN - 4, at);
  }
  const middle = MARGIN + (bins * pitch) / 2;
  context.textAlign = "center";
  context.fillText("to", middle, 12);
  context.rotate(-Math.PI / 2);
  context.fillText("from", -middle, 7);
}
