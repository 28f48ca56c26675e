// Restarts, newest first, each with the attempts that led to it and its evidence.

import { cause } from "./diagnosis.js";
import { h } from "./dom.js";
import { exitCode } from "./format.js";
import { ago, attemptsTable, disclosure, scroller, section } from "./widgets.js";

const restartKey = (restart) => `restart ${restart.container} ${restart.time}`;

// openNewRestart unfolds a restart that has just come, unless the reader has another one open.
export function openNewRestart(previous, doc, opened) {
  const newest = doc.restarts.at(-1);
  if (!newest || previous?.restarts.some((r) => restartKey(r) === restartKey(newest))) return;
  if (!doc.restarts.some((r) => opened.has(restartKey(r)))) opened.add(restartKey(newest));
}

export function restartsSection(doc, view) {
  if (doc.agent.mode === "monitor") return null;
  return section("restarts", "Restarts", null, h("div.card", null,
    doc.restarts.toReversed().map((r) => disclosure(view, restartKey(r), restartRow(doc, r), () => restartDetail(r))),
    !doc.restarts.length && h("p.empty", null, "Nothing has been restarted.")));
}

const restartRow = (doc, restart) => h("summary.restart", null,
  h("span.cause", null, h("b", null, restart.container), ` ${cause(restart)}`),
  restart.evidence && h("span.tag", null, "evidence"),
  h("span.muted.parts", null, h("span", null, exitCode(restart.exitCode)), ago(doc, restart.time)));

function restartDetail({ message, attempts, evidence }) {
  return [
    message && h("p.output", null, message),
    attempts.length > 0 && [h("h4", null, "Attempts that led to it"), attemptsTable("Attempts before the restart", attempts)],
    evidence && [h("h4", null, "Evidence from onProbeFailure"), scroller("Evidence", h("pre.evidence", null, evidence))],
    !message && !attempts.length && !evidence && h("p.muted", null, "No probe had a part in it."),
  ];
}
