// The top of the page: whether the pod is ready, and why not.

import { condition, paused } from "./diagnosis.js";
import { h } from "./dom.js";
import { secondsSince, since, span } from "./format.js";
import { badge, icon } from "./widgets.js";

const SHOWN_FINDINGS = 4;

export function summary(doc, containers, findings, { word, tone }) {
  const hidden = findings.length - SHOWN_FINDINGS;
  return h("section.summary.card", { id: "summary", class: tone, "aria-label": "Summary" },
    h("div.overview", null,
      h("div.verdict", null,
        icon(tone),
        h("div.headline", null, h("strong", { id: "verdict", role: "status" }, word), h("span", null, duration(doc))),
        h("ul.findings", null,
          findings.slice(0, SHOWN_FINDINGS).map(finding),
          hidden > 0 && h("li.muted", null, `and ${hidden} more`),
          !findings.length && h("li.muted", null, allClear(doc)))),
      facts(doc, containers)),
    h("ul.conditions", { "aria-label": "Conditions" }, doc.status.conditions.map((c) =>
      h("li", { key: c.type, title: c.message || c.reason },
        badge({ word: c.type, tone: c.status === "True" ? "good" : "bad" }),
        h("span.unseen", null, `: ${c.status}`)))));
}

function duration(doc) {
  const start = doc.metadata.deletionTimestamp ?? condition(doc, "Ready")?.lastTransitionTime;
  return start && !["Succeeded", "Failed"].includes(doc.status.phase) && `for ${since(doc, start)}`;
}

function allClear(doc) {
  if (doc.status.phase === "Succeeded") return "Every container has finished.";
  if (doc.endpoint.terminating) return "The pod is shutting down and takes no new traffic.";
  if (!doc.endpoint.ready) return "Waiting for the containers to start.";
  return doc.endpoint.available ? "No probe is failing." : "Available once it has stayed ready for minReadySeconds.";
}

const finding = ({ subject, text, detail }) =>
  h("li", { key: subject }, subject && [h("b", null, subject), " "], text, detail && h("div.output.clamped", null, detail));

function facts(doc, containers) {
  const lasting = containers.filter((c) => c.role !== "init");
  return h("dl.facts", null, Object.entries({
    Phase: doc.status.phase,
    Ready: `${lasting.filter((c) => c.ready).length}/${lasting.length}`,
    Restarts: containers.reduce((sum, c) => sum + c.restartCount, 0),
    Age: since(doc, doc.status.startTime),
  }).map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value))));
}

const notice = (id, tone, title, text) =>
  h("p.notice", { key: id, id, class: tone }, icon(tone), h("span", null, h("b", { role: "alert" }, title), " ", text));

// notices say what changes the meaning of the rest of the page.
export function notices({ doc, problem, receivedAt }) {
  if (problem) {
    const shown = doc ? `What follows is how things stood ${span((Date.now() - receivedAt) / 1000)} ago. ` : "";
    return notice("gone", "bad", problem, `${shown}This page keeps trying.`);
  }
  return doc && [
    paused(doc) && notice("paused", "warn", "Paused.",
      `Probes run, but nothing is killed for another ${span(-secondsSince(doc, doc.agent.pausedUntil))}.`),
    doc.agent.reportOnly && notice("report-only", "idle", "Report only.", "Probes run, but nothing is killed."),
  ];
}
