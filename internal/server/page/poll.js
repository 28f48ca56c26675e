// Fetches the status document for as long as the page is open.

const PERIOD_MS = 1000;
const HIDDEN_PERIOD_MS = 15000;
const TIMEOUT_MS = 5000;
// The wait is at least this many times what a round took, so that a huge pod keeps neither end busy.
const REST_FACTOR = 5;

// poll calls report with {doc} or {problem} after each try.
export async function poll(report) {
  for (;;) {
    const start = performance.now();
    const outcome = await fetchStatus();
    report(outcome);
    const rest = outcome.doc ? (performance.now() - start) * REST_FACTOR : 0;
    await pause(Math.max(document.hidden ? HIDDEN_PERIOD_MS : PERIOD_MS, rest));
  }
}

async function fetchStatus() {
  // fetch refuses a URL that inherits user:password@ from the address bar.
  const url = new URL("status", location.origin + location.pathname);
  try {
    const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) return { problem: `The agent cannot be reached (HTTP ${response.status}).` };
    const doc = await response.json();
    return doc.agent ? { doc } : { problem: "Something other than the agent answers here." };
  } catch {
    return { problem: "The agent cannot be reached." };
  }
}

// pause ends early when the tab comes back into view.
function pause(ms) {
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    document.onvisibilitychange = () => document.hidden || resolve();
  });
}
