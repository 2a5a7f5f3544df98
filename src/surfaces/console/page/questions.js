// Questions and grants.

// A closed question keeps its place this long, so that the next does not slide under the pointer.
const LINGERING_MS = 4000;
const SAID = { once: "Allowed once.", session: "Allowed for the session.", deny: "Denied." };

// The guard indents all that comes from the caller, and puts a bar before each line of a script.
function questionText(text) {
  const kindOf = (line) =>
    line.startsWith("  | ") ? "source" : line.startsWith("  ") ? "facts" : "prose";
  const blocks = [];
  for (const line of text.split("\n").filter(Boolean)) {
    const kind = kindOf(line);
    if (kind === "prose" || blocks.at(-1)?.className !== kind) blocks.push(div(kind));
    const parts = kind === "prose" ? withCode(line) : [line.slice(kind === "source" ? 4 : 2)];
    blocks.at(-1).append(element("div", {}, ...parts));
  }
  return blocks;
}

class Card {
  // `open`, `answering` while this page's answer is under way, or `closed`.
  state = "open";
  note = element("p", { className: "banner", hidden: true, role: "status" });
  footer = element("fieldset", { className: "bar" });

  constructor(question) {
    const [first, ...rest] = questionText(question.text);
    const head = div(
      "bar",
      element("h2", {}, ...first.firstChild.childNodes),
      tag("ask", `open until ${clock(question.expires)}`),
    );
    this.id = question.id;
    const properties = { className: "question", id: `question-${this.id}` };
    this.section = element("section", properties, head, ...rest, this.footer, this.note);
    $("#questions").append(this.section);
  }

  offer({ allowed_by, needs, cannot_allow, cannot_deny }) {
    const votes = allowed_by.length && `Yes from ${visible(allowed_by.join(", "))}; needs ${needs} more`;
    const about = [`Question ${this.id}`, votes, cannot_allow].filter(Boolean).join(" · ");
    if (about === this.about) return;
    // A new question comes last, and moves no other.
    armSoon(this.about ? $("#questions") : this.footer);
    this.about = about;
    const button = (label, answer, style) => decisionButton(label, style, () => this.answer(answer));
    const buttons = div(
      "buttons",
      !cannot_deny && button("Deny", "deny", "deny"),
      !cannot_allow && button("Allow for the session", "session", ""),
      !cannot_allow && button("Allow once", "once", "primary"),
    );
    this.footer.replaceChildren(small(...withCode(about)), buttons);
  }

  async answer(answer) {
    if (this.state !== "open") return;
    this.state = "answering";
    const request = { method: "POST", body: { answer }, patience: HEARTBEAT_MS };
    try {
      const taken = await api(`questions/${this.id}`, request);
      this.state = "open";
      if (taken.answer) this.close(taken.answer === "deny" ? "deny" : "allow", SAID[taken.answer]);
    } catch (error) {
      this.state = "open";
      this.wasRefused = !(error instanceof OutOfTouch);
      const fate = this.wasRefused ? "was NOT" : "may not have been";
      this.tell("deny", `Your answer ${fate} taken: ${error.message}.`);
    }
    attempt(showQuestions);
  }

  tell(tone, text) {
    Object.assign(this.note, { className: `banner ${tone}`, hidden: false });
    this.note.replaceChildren(element("span", {}, ...withCode(text)));
    armSoon($("#questions"));
  }

  // It was answered elsewhere, or has expired.
  async closeUnanswered() {
    if (this.state !== "open") return;
    const error = await api(`questions/${this.id}`).then(() => null, (error) => error);
    if (this.state !== "open" || !error || error instanceof OutOfTouch) return;
    this.close("", `Closed: ${error.message}.`);
  }

  close(tone, text) {
    this.state = "closed";
    this.section.classList.add("closed");
    this.footer.inert = true;
    // Whoever came too late has to have seen that.
    if (this.wasRefused && !tone) {
      this.note.append(element("button", { onclick: () => this.remove() }, "Dismiss"));
    } else {
      this.tell(tone, text);
      setTimeout(() => this.remove(), LINGERING_MS);
    }
  }

  remove() {
    cards.delete(this.id);
    this.section.remove();
    armSoon($("#questions"));
  }
}

const cards = new Map();

function grantItem({ id, who, team, tool, answer, allowed_by, covers, text, expires }) {
  const revoke = () =>
    api(`grants/${id}`, { method: "DELETE", patience: HEARTBEAT_MS }).then(
      () => attempt(showQuestions).then(() => say("#grants-error", "")),
      (error) => say("#grants-error", `Not revoked: ${error.message}.`),
    );
  const holder = team ? `${team}/${who}` : who;
  const lasts = answer === "once" ? "once" : "for the session";
  return div(
    "item grant",
    div("bar", code(element("b", {}, visible(tool))), decisionButton("Revoke", "", revoke)),
    div("facts", covers),
    small(visible(`${holder}, ${lasts}. From ${allowed_by.join(" and ")}.`)),
    small(`Ends at the latest ${moment(expires)}`),
    disclosure(small("The question"), text),
  );
}

let listings = 0;
async function showQuestions() {
  const listing = ++listings;
  const all = await api("questions", { patience: HEARTBEAT_MS });
  if (listing !== listings) return;
  const open = new Map(all.filter(({ answer }) => !answer).map((it) => [it.id, it]));
  for (const [id, question] of open) {
    if (!cards.has(id)) cards.set(id, new Card(question));
    if (cards.get(id).state === "open") cards.get(id).offer(question);
  }
  for (const card of cards.values()) if (!open.has(card.id)) card.closeUnanswered();
  redraw("#grants", all.filter(({ covers }) => covers !== null), grantItem, "None in force.");
}
