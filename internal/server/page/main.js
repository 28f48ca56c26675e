// Holds the page's state and puts its sections together.

import { containersSection } from "./containers.js";
import { containersOf, findingsOf, verdict } from "./diagnosis.js";
import { h, patch } from "./dom.js";
import { eventsSection } from "./events.js";
import { poll } from "./poll.js";
import { openNewRestart, restartsSection } from "./restarts.js";
import { notices, summary } from "./summary.js";
import { badge } from "./widgets.js";

// What the agent last said, and why it has said nothing since.
const agent = { doc: null, receivedAt: 0, problem: "" };

// What the reader has chosen to see.
const view = {
  opened: new Set(),
  filter: "",
  pages: 1,
  redraw(changes) {
    Object.assign(view, changes);
    draw();
  },
};

function draw() {
  const { doc, problem } = agent;
  patch(document.getElementById("page"), [
    masthead(agent),
    h("div.notices", null, notices(agent)),
    doc && h("main", { class: problem && "stale" }, sections(agent)),
    doc && footer(doc),
  ]);
}

function sections({ doc, problem }) {
  const containers = containersOf(doc);
  const findings = findingsOf(doc, containers);
  const known = verdict(doc, findings);
  // An old verdict must not pass for a current one.
  const standing = problem ? { word: `Last seen ${known.word.toLowerCase()}`, tone: "idle" } : known;
  document.title = `${standing.word} · ${doc.metadata.name} · probe-agent`;
  return [
    summary(doc, containers, findings, standing),
    containersSection(doc, containers, view),
    restartsSection(doc, view),
    eventsSection(doc),
  ];
}

const masthead = ({ doc, problem }) => h("header.masthead", null,
  h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }),
  h("h1", null, doc ? [h("span.muted", null, `${doc.metadata.namespace} / `), doc.metadata.name] : "probe-agent"),
  doc && h("span.tag", null, `${doc.agent.mode} mode`),
  badge(problem ? { word: "Disconnected", tone: "bad" } : { word: "Connected", tone: "good" }));

const footer = (doc) => h("footer.muted.parts", null,
  h("span", null, `probe-agent ${doc.agent.version}`),
  h("span", null, `QoS ${doc.status.qosClass}`),
  ["status", "metrics", "readyz", "livez", "startupz"].map((path) => h("span", null, h("a", { href: path }, `/${path}`))));

poll(({ doc, problem }) => {
  if (doc) {
    openNewRestart(agent.doc, doc, view.opened);
    Object.assign(agent, { doc, receivedAt: Date.now() });
  }
  agent.problem = problem;
  draw();
});
