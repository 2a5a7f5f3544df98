// Everything from the server goes into the page as text nodes, never as markup.

const MAX_ROWS = 500;
// A question that has just appeared or moved takes no click that was meant for another.
const ARMING_MS = 700;

const $ = (selector) => document.querySelector(selector);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

const small = (text) => element("small", {}, text);
const code = (...parts) => element("code", {}, ...parts);
const banner = (tone, text) => element("p", { className: `banner ${tone}` }, text);
const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
const duration = (ms) => (ms < 1000 ? `${Math.ceil(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
const visible = (text) =>
  text.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

function say(where, text) {
  $(where).textContent = text;
  $(where).hidden = !text;
}

// Redraws only what has changed, so that open details and selected text stay.
const drawn = new Map();
function redraw(where, items, draw, otherwise) {
  const state = JSON.stringify(items);
  if (drawn.get(where) === state) return;
  drawn.set(where, state);
  $(where).replaceChildren(...(items.length ? items.map(draw) : [small(otherwise)]));
}

function signOut(why) {
  sessionStorage.clear();
  sessionStorage.why = why;
  location.reload();
}

async function api(route, method = "GET", body = undefined) {
  const response = await fetch(`${location.pathname}/api/${route}`, {
    method,
    headers: { authorization: `Bearer ${sessionStorage.token}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  if (method === "GET" && [401, 403].includes(response.status)) {
    signOut("That is not an approver's token, or no longer one.");
  }
  throw new Error(answer?.error?.message ?? `the guard said ${response.status}`);
}

// Questions and grants

let arming;
function armSoon() {
  const set = (disabled) =>
    document.querySelectorAll(".question [data-yes]").forEach((b) => (b.disabled = disabled));
  set(true);
  clearTimeout(arming);
  arming = setTimeout(() => set(false), ARMING_MS);
}

// The guard indents all that comes from the caller, and puts a bar before each line of a script.
function questionText(text) {
  const kindOf = (line) =>
    line.startsWith("  | ") ? "source" : line.startsWith("  ") ? "facts" : "prose";
  const blocks = [];
  for (const line of text.split("\n").filter(Boolean)) {
    const className = kindOf(line);
    if (className === "prose" || blocks.at(-1)?.className !== className) {
      blocks.push(element("div", { className }));
    }
    blocks.at(-1).append(element("div", {}, ...lineParts(line, className)));
  }
  return blocks;
}

function lineParts(line, kind) {
  if (kind !== "prose") return [line.slice(kind === "source" ? 4 : 2)];
  return line.split("`").map((part, n) => (n % 2 ? code(part) : part));
}

function questionCard({ id, text, expires, via_queue }) {
  const problem = Object.assign(banner("deny", ""), { hidden: true });
  const button = (label, answer, className) => {
    const onclick = () =>
      api(`questions/${id}`, "POST", { answer }).then(showQuestions, (error) =>
        Object.assign(problem, { hidden: false, textContent: error.message }),
      );
    const made = element("button", { className, onclick }, label);
    made.toggleAttribute("data-yes", answer !== "deny");
    return made;
  };
  const [first, ...rest] = questionText(text);
  const title = element("h2", {}, ...first.firstChild.childNodes);
  const tag = element("span", { className: "tag ask" }, `open until ${clock(expires)}`);
  return element(
    "section",
    { className: "question", id: `question-${id}` },
    element("div", { className: "bar" }, title, tag),
    ...rest,
    problem,
    element(
      "div",
      { className: "bar" },
      small(via_queue ? `Question ${id}` : "The policy lets only the caller's client allow this."),
      button("Deny", "deny", "deny"),
      via_queue && button("Allow for the session", "session", ""),
      via_queue && button("Allow once", "once", "primary"),
    ),
  );
}

function grantItem({ id, who, tool, answer, approver }) {
  const onclick = () =>
    api(`grants/${id}`, "DELETE").then(showQuestions, (error) => alert(error.message));
  const about = small(visible(`${who}, ${answer}, from ${approver}`));
  return element(
    "div",
    { className: "item" },
    element("div", {}, code(visible(tool)), about),
    element("button", { onclick }, "Revoke"),
  );
}

async function showQuestions() {
  const all = await api("questions");
  const open = all.filter((question) => !question.answer);
  const cards = new Map([...$("#questions").children].map((card) => [card.id, card]));
  const added = open.filter(({ id }) => !cards.delete(`question-${id}`));
  cards.forEach((closed) => closed.remove());
  $("#questions").append(...added.map(questionCard));
  if (added.length || cards.size) armSoon();
  $("#no-questions").hidden = open.length > 0;
  document.title = `${open.length ? `(${open.length}) ` : ""}ghidra-guard`;
  const grants = all.filter(({ answer }) => answer && answer !== "deny");
  redraw("#grants", grants, grantItem, "None in force.");
}

// The feed

let lastSeq = 0;
// Every start of a guard records its policy. Only a change is news.
let lastPolicy;
const approvers = new Map();

function filterFeed() {
  const words = $("#search").value.toLowerCase().split(/\s+/);
  const verdict = $("#verdict").value;
  for (const row of $("#feed").children) {
    const lines = [...row.querySelectorAll("summary")];
    const text = lines.map((line) => line.textContent).join(" ").toLowerCase();
    const isWanted = words.every((word) => text.includes(word));
    row.hidden = !isWanted || (verdict !== "" && row.dataset.label !== verdict);
  }
  $("#no-calls").hidden = $("#feed > :not([hidden])") !== null;
}

function feedRow({ time, call, grant, record, summary: { label, who, tool, detail } }) {
  if (label === "approved" && approvers.has(grant)) detail += ` approved by ${approvers.get(grant)}`;
  const line = element(
    "summary",
    {},
    element("time", { title: time }, clock(time)),
    element("span", { className: `tag ${label}` }, label),
    element("span", {}, who),
    code(element("b", {}, tool), ` ${detail}`),
    small(""),
  );
  const row = element("details", {}, line, element("pre", {}, record));
  Object.assign(row.dataset, { label: label === "approved" ? "ask" : label, call });
  return row;
}

// Calls that code was allowed to make go under its row. Its start may be older than the feed.
function foldIntoRun(record) {
  const summary = { ...record.summary, tool: "run_code", detail: "" };
  let run = $(`#feed > [data-call="${CSS.escape(record.parent)}"]`);
  if (!run) {
    run = feedRow({ ...record, call: record.parent, record: `call ${record.parent}`, summary });
    $("#feed").prepend(run);
  }
  if (!run.querySelector(".inner")) {
    run.querySelector("summary code b").after(element("i", {}));
    run.append(element("div", { className: "inner" }));
  }
  const inner = run.querySelector(".inner");
  inner.prepend(feedRow(record));
  if (inner.children.length > MAX_ROWS) inner.lastChild.remove();
  run.dataset.inner = Number(run.dataset.inner ?? 0) + 1;
  run.querySelector("summary i").textContent = ` (calls: ${run.dataset.inner})`;
}

async function showFeed() {
  const feed = $("#feed");
  for (const record of await api(`records?after=${lastSeq}`)) {
    if (record.seq <= lastSeq) feed.replaceChildren();
    lastSeq = record.seq;
    if (record.approver && !approvers.has(record.grant)) {
      approvers.set(record.grant, record.approver);
    }
    if (record.event === "policy") {
      if (record.summary.detail === lastPolicy) continue;
      lastPolicy = record.summary.detail;
    }
    if (record.parent && record.summary.label === "allow") {
      foldIntoRun(record);
      continue;
    }
    if (record.event !== "outcome") {
      feed.prepend(feedRow(record));
      continue;
    }
    const end = feed.querySelector(`[data-call="${CSS.escape(record.call)}"] summary small`);
    if (end) end.textContent = record.kind?.replaceAll("_", " ") ?? duration(record.ms);
  }
  while (feed.children.length > MAX_ROWS) feed.lastChild.remove();
  filterFeed();
}

// The side

function callerItem({ who, transport, client, is_connected, time }) {
  const state = is_connected ? "connected" : `last call ${clock(time)}`;
  return element(
    "div",
    { className: "item" },
    element("span", { className: is_connected ? "dot allow" : "dot" }),
    element("div", {}, who, small([client, transport, state].filter(Boolean).join(" · "))),
  );
}

function policyItem({ hash, files, error, sandboxed }) {
  const file = ({ name, text }) =>
    element(
      "details",
      {},
      element("summary", {}, code(name)),
      element("pre", {}, text ?? "The file is gone, or is no valid policy now."),
    );
  return element(
    "div",
    {},
    ...files.map(file),
    small(`${hash.slice(0, 12)}${sandboxed ? " · Ghidra is sandboxed" : ""}`),
    !sandboxed && banner("ask", "Ghidra runs without a sandbox here."),
    error && banner("deny", `A change was refused, so the old rules hold.\n${error}`),
  );
}

async function showStatus() {
  const { approver, callers, policies } = await api("status");
  say("#approver", `Signed in as ${visible(approver)}`);
  redraw("#callers", callers, callerItem, "No one in the last 15 minutes.");
  redraw("#policies", policies, policyItem, "No guard has started yet.");
}

async function showChain() {
  const { records, head, torn, fault } = await api("chain");
  $("#chain").replaceChildren(
    fault ? banner("deny", `Broken: ${fault}`) : banner("allow", `Intact, ${records} records`),
    code(head),
    small(`Verified at ${clock(Date.now())}${torn ? ` · lines torn by a crash: ${torn}` : ""}`),
  );
}

// Starting

const troubles = new Map();
async function attempt(show) {
  await show().then(
    () => troubles.delete(show),
    (error) => troubles.set(show, error instanceof TypeError ? "No connection" : error.message),
  );
  say("#trouble", [...troubles.values()][0] ?? "");
}

async function keepShowing(show, pause) {
  await attempt(show);
  setTimeout(() => keepShowing(show, pause), troubles.has(show) ? Math.min(pause, 2000) : pause);
}

if (location.hash) {
  sessionStorage.token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}
window.onhashchange = () => location.reload();
$("#login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("#token").value.trim();
  location.reload();
};
$("#sign-out").onclick = () => signOut("");
$("#search").oninput = $("#verdict").oninput = filterFeed;
$("#verify").onclick = () => attempt(showChain);

if (sessionStorage.token) {
  $("main").hidden = $("#sign-out").hidden = false;
  keepShowing(showQuestions, 1000);
  keepShowing(showFeed, 1000);
  keepShowing(showStatus, 3000);
  keepShowing(showChain, 300_000);
} else {
  $("#login").hidden = false;
  say("#login-error", sessionStorage.why ?? "");
}
