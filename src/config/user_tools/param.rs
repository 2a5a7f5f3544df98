//! One `[[param]]` of a declaration.

use guard::catalog::{Param, Passing, Role, Shape, Tool};
use policy::syntax::{Fault, Node, Table};
use policy::text::quoted;
use policy::{Args, Effect};
use serde_json::Value;

/// What clients leave of their 64 characters once they have put the server's name in front.
const MAX_NAME_CHARS: usize = 40;
const KEYS: [&str; 10] = [
    "name",
    "type",
    "description",
    "default",
    "optional",
    "minimum",
    "maximum",
    "clamp",
    "non_empty",
    "choices",
];

/// A script may take any text for a path, as it may its `script_args`.
const TYPES: [(&str, Shape, Role, Passing); 8] = [
    ("string", Shape::String, Role::Guessed, Passing::AsGiven),
    ("strings", Shape::Strings, Role::Guessed, Passing::AsGiven),
    ("integer", Shape::Integer, Role::Plain, Passing::AsGiven),
    ("number", Shape::Number, Role::Plain, Passing::AsGiven),
    ("boolean", Shape::Boolean, Role::Plain, Passing::AsGiven),
    ("address", Shape::String, Role::Plain, Passing::Address),
    ("input_file", Shape::String, Role::File, Passing::InputFile),
    ("output_file", Shape::String, Role::Destination, Passing::OutputFile),
];

pub(super) fn read(node: Node<'_>, earlier: &[Param]) -> Result<(Param, Passing), Fault> {
    let table = node.table(&KEYS)?;
    let name = table.required("name", "\"limit\"")?.parse(|name| {
        match earlier.iter().any(|param| param.name == name) {
            true => Err(format!("the tool already takes {}", quoted(name))),
            false => identifier(name),
        }
    })?;
    let kind = table.required("type", "\"integer\"")?;
    let typed = kind.text()?;
    let Some(&(_, shape, role, passing)) = TYPES.iter().find(|(name, ..)| *name == typed) else {
        return Err(kind.spot().unknown("type", typed, TYPES.map(|(name, ..)| name)));
    };
    let description = table.required("description", "\"What it means.\"")?.text()?;
    let mut param = Param::new(&name, shape, role, description);
    param.non_empty = passing != Passing::AsGiven;
    constrain(&mut param, table, typed)?;
    if table.optional("optional", Node::boolean)? == Some(true) {
        param = param.optional();
    }
    if let Some(default) = table.get("default") {
        let mut strict = param.clone();
        strict.clamps = false;
        let value = accepted(&strict, default)?;
        param = param.or(value);
    }
    Ok((param, passing))
}

pub(super) fn identifier(name: &str) -> Result<String, String> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    if is_plain && name.len() <= MAX_NAME_CHARS {
        return Ok(name.to_owned());
    }
    Err(format!(
        "a name is up to {MAX_NAME_CHARS} small letters, digits and `_`, such as `find_keys`"
    ))
}

fn constrain(param: &mut Param, table: Table<'_>, kind: &str) -> Result<(), Fault> {
    let only_for = |key, kinds: &[&str]| match table.get(key) {
        Some(node) if !kinds.contains(&kind) => Err(node
            .spot()
            .fault(format!("`{key}` is only for the types `{}`", kinds.join("` and `")))),
        node => Ok(node),
    };
    const NUMBERS: &[&str] = &["integer", "number"];
    param.min = only_for("minimum", NUMBERS)?.map(|node| accepted(param, node)).transpose()?;
    param.max = only_for("maximum", NUMBERS)?.map(|node| accepted(param, node)).transpose()?;
    if let Some(clamp) = only_for("clamp", NUMBERS)? {
        param.clamps = clamp.boolean()?;
        if param.min.is_none() && param.max.is_none() {
            return Err(clamp.spot().fault("there is no `minimum` or `maximum` to clamp to"));
        }
    }
    if let Some(non_empty) = only_for("non_empty", &["string", "strings"])? {
        param.non_empty = non_empty.boolean()?;
    }
    if let Some(choices) = only_for("choices", &["string"])? {
        param.choices = choices.each(|choice| choice.text().map(str::to_owned))?;
    }
    Ok(())
}

/// The value as a call would have it, if `param` as declared so far takes it.
fn accepted(param: &Param, node: Node<'_>) -> Result<Value, Fault> {
    let mut tool = Tool::new("", Effect::Script, "");
    tool.params.push(param.clone());
    let checked = tool.check(Args::from_iter([(param.name.clone(), node.json()?)]));
    let mut checked = checked.map_err(|error| node.spot().fault(error.message))?;
    checked.remove(&param.name).ok_or_else(|| node.spot().fault("this is no value"))
}
