// Each container with its probes. A large pod gets a filter, and shows its troubled containers first.

import { chart, legend } from "./chart.js";
import { outlook, standing, troubled } from "./diagnosis.js";
import { h } from "./dom.js";
import { capitalize, exitCode, latency, plural, setting, since } from "./format.js";
import { ago, attemptsTable, badge, disclosure, RESULT_TONES, scroller, section } from "./widgets.js";

const PAGE_SIZE = 12;
const MOST_PIPS = 10;

const probeKey = (probe) => `probe ${probe.container} ${probe.type}`;

export function containersSection(doc, containers, view) {
  const large = containers.length > PAGE_SIZE;
  const matching = large ? choose(containers, view.filter) : containers;
  const limit = PAGE_SIZE * view.pages;
  // A container that is being read stays, even when others push it down the list.
  const shown = matching.filter((c, i) => i < limit || c.probes.some((p) => view.opened.has(probeKey(p))));
  return section("probes", "Containers and probes", legend(),
    large && filterBar(view, `${shown.length} of ${plural(matching.length, "container")}, troubled first`),
    shown.map((c) => containerCard(doc, c, view)),
    shown.length < matching.length && h("button", { onclick: () => view.redraw({ pages: view.pages + 1 }) }, "Show more"));
}

function choose(containers, filter) {
  const matches = (text) => text.toLowerCase().includes(filter.trim().toLowerCase());
  return containers
    .filter((c) => matches(c.name) || c.probes.some((p) => matches(p.target)))
    .sort((a, b) => troubled(b) - troubled(a));
}

function filterBar(view, tally) {
  const label = "Filter by container or target";
  const oninput = ({ target }) => view.redraw({ filter: target.value, pages: 1 });
  return h("div.filter", null,
    h("input", { type: "search", placeholder: label, "aria-label": label, oninput }),
    h("span.muted", null, tally));
}

function containerCard(doc, c, view) {
  const restarts = doc.restarts.filter((r) => r.container === c.name);
  return h("article.container.card", { key: c.name },
    h("header", null,
      h("h3", null, c.name),
      c.role && h("span.tag", null, c.role),
      h("span.muted.parts", null, containerFacts(doc, c).map((text) => text && h("span", null, text))),
      badge(containerStanding(c))),
    c.probes.map((probe) => disclosure(view, probeKey(probe), probeRow(doc, probe, c, restarts), () => probeDetail(doc, probe))));
}

function containerStanding({ state: { waiting, terminated }, ready, role }) {
  if (waiting) return { word: waiting.reason, tone: ["ContainerCreating", "PodInitializing"].includes(waiting.reason) ? "idle" : "bad" };
  if (terminated) return { word: terminated.reason, tone: terminated.exitCode === 0 ? "good" : "bad" };
  if (role === "init") return { word: "Running", tone: "idle" };
  return ready ? { word: "Ready", tone: "good" } : { word: "Not ready", tone: "bad" };
}

function containerFacts(doc, { state: { running, terminated }, pid, restartCount, probes, role }) {
  return [
    running && `running for ${since(doc, running.startedAt)}`,
    terminated && `ended ${since(doc, terminated.finishedAt)} ago with ${exitCode(terminated.exitCode)}`,
    pid && `pid ${pid}`,
    restartCount > 0 && plural(restartCount, "restart"),
    !probes.length && role !== "init" && "no probes",
  ];
}

function probeRow(doc, probe, container, restarts) {
  const { lead, rest, resting } = outlook(doc, probe, container);
  const { last } = probe;
  return h("summary.probe", { "data-probe": probe.type },
    h("div.identity", null,
      h("div.name", null, h("b", null, capitalize(probe.type)), badge(standing(probe, container))),
      h("div.target", { title: probe.target }, probe.target),
      h("div.muted.parts", null,
        h("span", null, `every ${setting(probe.periodSeconds)}`),
        last && h("span", null, `last took ${latency(last.durationSeconds)}`))),
    chart(probe, restarts),
    h("div.outlook", null, !resting && meter(probe), h("b", null, lead), " ", h("span.muted", null, rest)),
    last && last.result !== "success" && h("div.remark", { class: RESULT_TONES[last.result] },
      h("span.output.clamped", null, last.message || last.reason)));
}

// meter has a pip for each failure that the threshold allows, filled as they are used up.
function meter({ consecutiveFailures, failureThreshold }) {
  const pips = Math.min(failureThreshold, MOST_PIPS);
  const used = Math.max(Math.floor((consecutiveFailures * pips) / failureThreshold), Math.sign(consecutiveFailures));
  return h("div.meter", { "aria-hidden": "true" }, Array.from({ length: pips }, (_, i) => h("i", { class: i < used && "used" })));
}

function probeDetail(doc, probe) {
  const failure = probe.lastFailure;
  return [
    h("p.output", null, `${probe.handler} ${probe.target}`),
    h("p.muted", null, `Fails after ${plural(probe.failureThreshold, "failure")} in a row, ` +
      `and passes after ${plural(probe.successThreshold, "success", "successes")}.`),
    failure && [
      h("h4", { key: "failure" }, "Latest failure, ", ago(doc, failure.time)),
      scroller("Latest failure", h("pre", null, failure.message || failure.reason)),
    ],
    probe.history.length > 0 && [
      h("h4", { key: "attempts" }, "Attempts, newest first"),
      attemptsTable("Recent attempts", probe.history.toReversed()),
    ],
  ];
}
