// The callers, the policy and the state of the chain.

function callerItem({ who, team, transport, client, is_connected, time }) {
  const state = is_connected ? "connected" : `last call ${moment(time)}`;
  return div(
    "item caller",
    element("span", { className: is_connected ? "dot allow" : "dot" }),
    div("", who, small([team, client, transport, state].filter(Boolean).join(" · "))),
  );
}

function policyItem({ hash, files, error, sandboxed }) {
  const file = ({ name, text }) =>
    disclosure(code(name), text ?? "The file is gone, or is no valid policy now.");
  return div(
    "item",
    ...files.map(file),
    small(`${hash.slice(0, 12)}${sandboxed ? " · Ghidra is sandboxed" : ""}`),
    !sandboxed && banner("ask", "Ghidra runs without a sandbox here."),
    error && banner("deny", `A change was refused, so the old rules hold.\n${error}`),
  );
}

async function showStatus() {
  const { approver, teams, callers, policies } = await api("status");
  const reach = teams.includes("*") ? "all teams" : teams.join(", ");
  say("#approver", `Signed in as ${visible(approver)}${reach && `, for ${reach}`}`);
  redraw("#callers", callers, callerItem, "No one in the last 15 minutes.");
  redraw("#policies", policies, policyItem, "No guard has started yet.");
}

// A team's approver is told only whether it holds.
async function showChain() {
  const { records, head, torn, fault } = await api("chain");
  const intact = head ? `Intact, ${records} records` : "Intact";
  $("#chain").replaceChildren(
    fault ? banner("deny", `Broken: ${fault}`) : banner("allow", intact),
    code(head),
    small(`Verified ${moment(Date.now())}${torn ? ` · lines torn by a crash: ${torn}` : ""}`),
  );
}
