// Making elements. Everything from the server goes into the page as text nodes, never as markup.

// A button that has just appeared or moved takes no click that was meant for another.
const ARMING_MS = 700;

const $ = (selector) => document.querySelector(selector);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const div = (className, ...children) => element("div", { className }, ...children);
const small = (...parts) => element("small", {}, ...parts);
const code = (...parts) => element("code", {}, ...parts);
const tag = (tone, text) => element("span", { className: `tag ${tone}` }, text);
const banner = (tone, text) => element("p", { className: `banner ${tone}` }, text);
const disclosure = (title, text) =>
  element("details", {}, element("summary", {}, title), element("pre", {}, text));

const visible = (text) =>
  text.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
// The guard puts names in backticks.
const withCode = (text) => text.split("`").map((part, n) => (n % 2 ? code(part) : part));

// Swedish writes local time as 2026-03-17 14:30:00, which no reader can take for another day.
const moment = (time) => new Date(time).toLocaleString("sv-SE");
const clock = (time) => new Date(time).toLocaleTimeString("sv-SE");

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
  if ($(where).matches("fieldset")) armSoon($(where));
}

const arming = new Map();
function armSoon(fieldset) {
  fieldset.disabled = true;
  clearTimeout(arming.get(fieldset));
  arming.set(fieldset, setTimeout(() => (fieldset.disabled = false), ARMING_MS));
}

// The second half of a double click is no second decision, however slow it is.
function decisionButton(label, className, decide) {
  return element("button", { className, onclick: ({ detail }) => detail < 2 && decide() }, label);
}
