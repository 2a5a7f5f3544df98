// Talking to the guard, and saying so when that fails.

// The list of questions is quick to make, so a guard that takes this long has stopped.
const HEARTBEAT_MS = 5000;
// Other routes may have to read the whole log.
const PATIENCE_MS = 120_000;

class OutOfTouch extends Error {}

function signOut(why) {
  sessionStorage.clear();
  sessionStorage.why = why;
  location.reload();
}

async function api(route, { method = "GET", body, patience = PATIENCE_MS } = {}) {
  let response, text;
  try {
    response = await fetch(`${location.pathname}/api/${route}`, {
      method,
      headers: { authorization: `Bearer ${sessionStorage.token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(patience),
    });
    text = await response.text();
  } catch {
    throw new OutOfTouch("the guard did not answer");
  }
  if (response.ok) return JSON.parse(text);
  if (method === "GET" && [401, 403].includes(response.status)) {
    signOut("That is not an approver's token, or no longer one.");
  }
  // What is not JSON comes from a proxy in front of the guard.
  const isGuards = response.headers.get("content-type") === "application/json";
  if (!isGuards) throw new OutOfTouch(`the server said ${response.status}`);
  throw new Error(JSON.parse(text).error?.message ?? `the guard said ${response.status}`);
}

// By the function that failed: its error, and when it first did.
const troubles = new Map();

async function attempt(show) {
  const started = Date.now();
  await show().then(
    () => troubles.delete(show),
    (error) => troubles.set(show, { error, since: troubles.get(show)?.since ?? started }),
  );
  const all = [...troubles.values()];
  const lost = all.find(({ error }) => error instanceof OutOfTouch);
  const warning = lost && `Out of touch with the guard since ${moment(lost.since)}. What you see may be old.`;
  say("#trouble", warning ?? all[0]?.error.message ?? "");
  document.body.classList.toggle("stale", Boolean(lost));
  showTitle();
}

async function keepShowing(show, pause) {
  await attempt(show);
  setTimeout(() => keepShowing(show, pause), troubles.has(show) ? Math.min(pause, 2000) : pause);
}

function showTitle() {
  const open = document.querySelectorAll(".question:not(.closed)").length;
  const state = document.body.matches(".stale") ? "out of touch" : open;
  document.title = `${state ? `(${state}) ` : ""}ghidra-guard`;
}
