// Descriptions can come from an upstream and results from a binary, so both are only ever text.
const visible = (text) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
const show = (element, text) => (element.textContent = visible(text));
// Descriptions put names in backticks.
const asCode = (textContent) => Object.assign(document.createElement("code"), { textContent });
const showProse = (element, text) =>
  element.append(...visible(text).split("`").map((part, n) => (n % 2 ? asCode(part) : part)));
const pretty = (value) => JSON.stringify(value, null, 2);
const schemaOf = (body) => body.content["application/json"].schema;

function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.join(" | ");
  return schema.type === "array" ? `list of ${typeOf(schema.items ?? {})}` : `${schema.type ?? "any"}`;
}

async function call(path, body, answer) {
  show(answer, "Waiting…");
  try {
    const token = document.querySelector("#token").value.trim();
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const response = await fetch(`.${path}`, { method: "POST", headers, body });
    show(answer, `${response.status}\n${pretty(await response.json())}`);
  } catch (error) {
    show(answer, `${error}`);
  }
}

const copyOf = (template) => document.querySelector(template).content.firstElementChild.cloneNode(true);

function table(template, rows) {
  const made = copyOf(template);
  for (const cells of rows) {
    const row = made.tBodies[0].insertRow();
    cells.forEach((text) => showProse(row.insertCell(), text));
  }
  return made;
}

function heading(text) {
  const made = document.createElement("h3");
  show(made, text);
  return made;
}

// A list of edits describes its `kind` with a line for each, as `signature: meaning`.
function kindsOf({ properties }) {
  const lines = properties.kind?.description?.split("\n") ?? [];
  const kinds = lines.map((line) => line.match(/^(\w+\(.*?\)): (.*)/)?.slice(1));
  return kinds.length && kinds.every(Boolean) ? kinds : null;
}

// A table of an object's fields, and further ones for those that hold objects.
function fields({ properties = {}, required = [] }, listsKinds = false) {
  const row = ([name, schema]) => {
    const usual = required.includes(name) ? "required" : (JSON.stringify(schema.default) ?? "");
    if (listsKinds && name === "kind") return [name, "string", usual, "One of the kinds above."];
    return [name, typeOf(schema), usual, schema.description ?? ""];
  };
  const nested = ([name, schema]) => {
    const inner = schema.items ?? schema;
    if (!inner.properties) return [];
    const kinds = kindsOf(inner);
    const usage = kinds ? [heading(`The kinds of ${name}`), table("#kinds", kinds)] : [];
    return [...usage, heading(`The fields of ${name}`), ...fields(inner, Boolean(kinds))];
  };
  const entries = Object.entries(properties);
  return [table("#fields", entries.map(row)), ...entries.flatMap(nested)];
}

function describe([path, { post }]) {
  const tool = copyOf("#tool");
  const part = (selector) => tool.querySelector(selector);
  const schema = schemaOf(post.requestBody);
  const { properties = {}, required = [] } = schema;
  show(part(".path"), path);
  showProse(part(".gist"), post.description.split(/(?<=\.)\s/)[0]);
  showProse(part(".description"), post.description);
  show(part(".result"), pretty(schemaOf(post.responses[200])));
  part(".arguments").append(...fields(schema));
  const blank = (name) => [name, { array: [], integer: 0 }[properties[name]?.type] ?? ""];
  part("textarea").value = pretty(Object.fromEntries(required.map(blank)));
  part("button").onclick = () => call(path, part("textarea").value, part(".answer"));
  return tool;
}

const textOf = (tool, parts) =>
  [...tool.querySelectorAll(parts)].map((part) => part.textContent).join(" ").toLowerCase();

// Every word has to occur, in any order. Tools that have them all in their name come first.
function find(tools) {
  const words = document.querySelector("#find").value.toLowerCase().split(/\s+/);
  const hasAll = (parts) => (tool) => words.every((word) => textOf(tool, parts).includes(word));
  const places = [".path", ".path, .description", ".path, .description, td"];
  const found = new Set(places.flatMap((parts) => tools.filter(hasAll(parts))));
  document.querySelector("main").replaceChildren(...found);
  const count = `${found.size} of ${tools.length} tools`;
  show(document.querySelector("#count"), found.size ? count : "No tool has all of these words.");
}

try {
  const { paths, error } = await (await fetch("openapi.json")).json();
  if (error) throw error.message;
  const tools = Object.entries(paths).map(describe);
  document.querySelector("#find").oninput = () => find(tools);
  find(tools);
} catch (error) {
  show(document.querySelector("#count"), `Could not load openapi.json: ${error}`);
}
