// Descriptions can come from an upstream and results from a binary, so both are only ever text.
const visible = (text) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
const show = (element, text) => (element.textContent = visible(text));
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

function describe([path, { post }]) {
  const tool = document.querySelector("#tool").content.firstElementChild.cloneNode(true);
  const part = (selector) => tool.querySelector(selector);
  const { properties = {}, required = [] } = schemaOf(post.requestBody);
  show(part(".path"), path);
  show(part(".description"), post.description);
  show(part(".result"), pretty(schemaOf(post.responses[200])));
  for (const [name, schema] of Object.entries(properties)) {
    const usual = required.includes(name) ? "required" : (JSON.stringify(schema.default) ?? "");
    const row = part("tbody").insertRow();
    for (const text of [name, typeOf(schema), usual, schema.description ?? ""]) {
      show(row.insertCell(), text);
    }
  }
  const blank = (name) => [name, { array: [], integer: 0 }[properties[name]?.type] ?? ""];
  part("textarea").value = pretty(Object.fromEntries(required.map(blank)));
  part("button").onclick = () => call(path, part("textarea").value, part(".answer"));
  return tool;
}

const main = document.querySelector("main");
try {
  const { paths } = await (await fetch("openapi.json")).json();
  main.append(...Object.entries(paths).map(describe));
} catch (error) {
  show(main, `Could not load openapi.json: ${error}`);
}
document.querySelector("#find").oninput = ({ target }) => {
  for (const tool of main.children) {
    const text = [".path", ".description"].map((part) => tool.querySelector(part).textContent);
    tool.hidden = !text.join(" ").toLowerCase().includes(target.value.toLowerCase());
  }
};
