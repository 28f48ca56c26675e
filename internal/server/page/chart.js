// A probe's recent attempts, a bar each. The scale is logarithmic with the timeout at its top, since
// a healthy attempt takes a thousandth of the timeout and would not show on a linear one.

import { h } from "./dom.js";
import { clock, latency, plural, setting } from "./format.js";
import { RESULT_TONES } from "./widgets.js";

const SLOTS = 40;
const DECADES = 4;
const TOP = 7;
const BASE = 47;
const MARKS = { failure: "×", warning: "!", unknown: "?" };

const across = (slots) => `${(slots * 100) / SLOTS}%`;

function barHeight(seconds, timeout) {
  const share = 1 + Math.log10(seconds / timeout) / DECADES;
  return Math.max(Math.round(Math.min(share, 1) * (BASE - TOP)), 3);
}

export function chart(probe, restarts) {
  const attempts = probe.history.slice(-SLOTS);
  const first = SLOTS - attempts.length;
  const failed = attempts.filter((a) => a.result === "failure").length;
  const middle = (TOP + BASE) / 2;
  const rule = (name, y) => h(`line.${name}`, { x1: 0, x2: "100%", y1: y + 0.5, y2: y + 0.5 });
  const label = (y, text) => h("text.axis", { x: "100%", dx: 6, y: y + 4 }, text);
  return h("div.chart", null,
    h("svg", { role: "img", "aria-label": `${plural(attempts.length, "recent attempt")}, ${failed} failed` },
      rule("grid", middle), rule("base", BASE), rule("limit", TOP - 1),
      label(TOP - 1, `${setting(probe.timeoutSeconds)} timeout`),
      label(middle, setting(probe.timeoutSeconds / 10 ** (DECADES / 2))),
      attempts.map((attempt, i) => bar(attempt, first + i, probe.timeoutSeconds)),
      restarts.map((restart) => restartLine(restart, attempts, first))));
}

function bar(attempt, slot, timeout) {
  const height = barHeight(attempt.durationSeconds, timeout);
  const mark = MARKS[attempt.result];
  return h("g.attempt", { key: attempt.time, class: RESULT_TONES[attempt.result] },
    h("title", null, `${clock(attempt.time)} ${attempt.result} in ${latency(attempt.durationSeconds)}\n${attempt.message}`.trim()),
    h("rect", { x: across(slot + 0.17), width: across(0.66), y: BASE - height, height, rx: 1.5 }),
    mark && h("text", { x: across(slot + 0.5), y: BASE + 11 }, mark));
}

function restartLine(restart, attempts, first) {
  const time = Date.parse(restart.time);
  const before = attempts.findLastIndex((a) => Date.parse(a.time) <= time);
  if (before < 0) return null;
  const x = across(first + before + 1);
  return h("line.restart", { key: restart.time, x1: x, x2: x, y1: 0, y2: BASE + 12 },
    h("title", null, `${clock(restart.time)} restart`));
}

export const legend = () => h("p.legend", null,
  h("span", null, "Latency per attempt, log scale"),
  Object.entries(MARKS).map(([result, mark]) => h("span", null, h("b", { class: RESULT_TONES[result] }, mark), result)),
  h("span", null, h("i"), "restart"));
