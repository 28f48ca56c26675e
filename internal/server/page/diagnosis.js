// What a status document means: the pod's verdict, the reasons for it, and what a probe will do next.
// A tone is "good", "warn", "bad" or "idle".

import { exitCode, plural, secondsSince } from "./format.js";

export const paused = (doc) => secondsSince(doc, doc.agent.pausedUntil) < 0;

const kills = (doc) => doc.agent.mode !== "monitor" && !doc.agent.reportOnly && !paused(doc);

export const condition = (doc, type) => doc.status.conditions.find((c) => c.type === type);

// containersOf lists the containers in the order in which they start, each with its role and probes.
export function containersOf(doc) {
  const probes = Map.groupBy(doc.probes, (probe) => probe.container);
  return [
    ...(doc.status.initContainerStatuses ?? []).map((c) => ({ ...c, role: c.sidecar ? "sidecar" : "init" })),
    ...doc.status.containerStatuses,
  ].map((c) => ({ ...c, probes: probes.get(c.name) ?? [] }));
}

export const troubled = (container) => !container.ready || container.probes.some((p) => p.consecutiveFailures > 0);

export function verdict(doc, findings) {
  if (doc.status.phase === "Succeeded") return { word: "Completed", tone: "good" };
  if (doc.status.phase === "Failed") return { word: "Failed", tone: "bad" };
  if (doc.endpoint.terminating) return { word: "Terminating", tone: "idle" };
  if (!doc.endpoint.ready) return { word: "Not ready", tone: "bad" };
  return { word: "Ready", tone: findings.length ? "warn" : "good" };
}

// findingsOf says what keeps the pod from being ready and then what threatens it, as {subject, text, detail}.
export function findingsOf(doc, containers) {
  const found = doc.status.message ? [{ text: doc.status.message }] : [];
  if (doc.status.phase === "Succeeded" || doc.endpoint.terminating) return found;
  const threats = [];
  for (const c of containers) {
    if (c.state.waiting?.reason === "PodInitializing") continue;
    if (!c.ready) found.push({ subject: c.name, ...(backOff(doc, c) ?? whyUnready(c)) });
    for (const p of c.probes) {
      const untold = c.ready || (p.type === "liveness" && p.state !== "failure");
      if (c.state.running && p.consecutiveFailures > 0 && untold) threats.push({ subject: c.name, ...failing(p) });
    }
  }
  const gates = condition(doc, "Ready")?.message;
  if (!found.length && gates) found.push({ text: gates });
  return [...found, ...threats];
}

export function cause(restart) {
  if (restart.cause === "exit") return "exited";
  return `failed its ${restart.cause} ${restart.cause === "postStart" ? "hook" : "probe"}`;
}

// backOff names what ended the last run, which Kubernetes' own message leaves out.
function backOff(doc, { name, state }) {
  const restart = state.waiting?.reason === "CrashLoopBackOff" && doc.restarts.findLast((r) => r.container === name);
  if (!restart) return null;
  return {
    text: `${cause(restart)}, and waits in CrashLoopBackOff`,
    detail: restart.message || restart.attempts.at(-1)?.message || exitCode(restart.exitCode),
  };
}

function whyUnready({ state: { waiting, terminated }, probes, role }) {
  if (waiting) return { text: `is waiting (${waiting.reason})`, detail: waiting.message };
  if (terminated) return { text: `has ended with ${exitCode(terminated.exitCode)}`, detail: terminated.message };
  if (role === "init") return { text: "is running, and the rest wait for it" };
  // In the order in which one probe's verdict makes the next beside the point.
  for (const type of ["startup", "liveness", "readiness"]) {
    const p = probes.find((probe) => probe.type === type);
    if (!p || p.state === "success" || (type === "liveness" && p.state !== "failure")) continue;
    if (p.consecutiveFailures > 0 && (p.state === "failure" || type === "readiness")) return failing(p);
    return { text: `has yet to pass its ${type} probe`, detail: lastMessage(p) };
  }
  return { text: "is still starting, or is being stopped" };
}

function failing(probe) {
  const times = probe.consecutiveFailures > 1 ? ` ${probe.consecutiveFailures} times in a row` : "";
  return { text: `has failed its ${probe.type} probe${times}`, detail: lastMessage(probe) };
}

const lastMessage = ({ last }) => (last && ["failure", "unknown"].includes(last.result) ? last.message || last.reason : "");

export function standing(probe, container) {
  if (probe.state === "failure") return { word: "Failing", tone: "bad" };
  if (!container.state.running) return { word: "Not running", tone: "idle" };
  if (probe.last?.result === "unknown") return { word: "Cannot run", tone: "warn" };
  if (probe.state === "waiting") return { word: "Waiting", tone: "idle" };
  if (probe.consecutiveFailures > 0) return { word: "Faltering", tone: "warn" };
  return { word: probe.type === "startup" ? "Passed" : "Passing", tone: "good" };
}

// outlook says how far a probe is from changing its verdict, and what that would bring.
// A resting probe has no failures to count down.
export function outlook(doc, probe, container) {
  const readiness = probe.type === "readiness";
  if (!container.state.running) return { lead: "Idle", rest: "the container isn't running", resting: true };
  if (probe.type === "startup" && probe.state === "success") return { lead: "Done", rest: "it runs once per process", resting: true };
  if (doc.endpoint.terminating && !readiness) return { lead: "No effect", rest: "the pod is terminating", resting: true };
  if (probe.consecutiveFailures >= probe.failureThreshold && !readiness && kills(doc)) return { lead: "No failures left", rest: "being stopped" };
  if (probe.state === "failure" || (readiness && probe.state === "waiting")) {
    const needed = Math.max(probe.successThreshold - probe.consecutiveSuccesses, 1);
    return { lead: `Needs ${plural(needed, "success", "successes")}`, rest: readiness ? "to be ready" : "to pass" };
  }
  const left = Math.max(probe.failureThreshold - probe.consecutiveFailures, 1);
  return { lead: `${plural(left, "failure")} left`, rest: consequence(doc, probe) };
}

function consequence(doc, probe) {
  if (probe.type === "readiness") return "before it turns not ready";
  if (kills(doc)) return "before a restart";
  if (paused(doc)) return "then nothing: paused";
  return doc.agent.mode === "monitor" ? "before /livez turns 503" : "then no kill: report only";
}
