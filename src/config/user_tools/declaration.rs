//! From a declaration to its [`Tool`].

use std::sync::Arc;

use guard::catalog::{Also, Hints, Param, Role, Scripted, Shape, Tool};
use policy::Effect;
use policy::syntax::{Fault, Node};
use policy::text::quoted;
use serde_json::{Map, Value};

use super::param;

const VERSION: u32 = 1;
const KEYS: [&str; 8] =
    ["version", "name", "description", "script", "read_only", "param", "annotations", "output"];

/// `files` are those of the script folder.
pub(super) fn read(
    root: Node<'_>,
    files: &[String],
    is_taken: impl Fn(&str) -> bool,
) -> Result<Tool, Fault> {
    // First, since a newer version may have keys that this one does not know.
    if let Some(version) = root.any_table().and_then(|top| top.get("version"))
        && version.integer::<u32>()? != VERSION
    {
        let fault = version.spot().fault("this ghidra-guard reads only version 1");
        return Err(fault.help("upgrade it, if the file is for a newer one"));
    }
    let top = root.table(&KEYS)?;
    top.required("version", "1")?;
    let name = top.required("name", "\"find_keys\"")?.parse(|name| match is_taken(name) {
        true => Err(format!("the name {} is taken", quoted(name))),
        false => param::identifier(name),
    })?;
    let description = top.required("description", "\"What it does, for the agent.\"")?.text()?;
    let script = top.required("script", "\"FindKeys.java\"")?;
    let is_script =
        |file: &&String| !file.starts_with('.') && file.contains('.') && !file.ends_with(".toml");
    let file = script.text()?;
    if !files.iter().filter(is_script).any(|known| known == file) {
        return Err(script.spot().unknown("script", file, files.iter().filter(is_script)));
    }

    let mut tool = Tool::new(&name, Effect::Script, description);
    tool.params.push(Param::new(
        "program",
        Shape::String,
        Role::Program,
        "A name from `list_programs`.",
    ));
    let params = top.list("param", |node| {
        let (param, passing) = param::read(node, &tool.params)?;
        let name = param.name.clone();
        tool.params.push(param);
        Ok((name, passing))
    })?;
    let read_only = top.optional("read_only", Node::boolean)?.unwrap_or(true);
    tool.also.extend((!read_only).then(|| Also::always(Effect::Edit)));
    tool.scripted = Some(Arc::new(Scripted {
        script: file.to_owned(),
        read_only,
        params,
        output: top.optional("output", output)?.unwrap_or_else(any_object),
        hints: top.optional("annotations", hints)?.unwrap_or_default(),
    }));
    Ok(tool)
}

fn hints(node: Node<'_>) -> Result<Hints, Fault> {
    let table = node.table(&["title", "idempotent", "destructive"])?;
    Ok(Hints {
        title: table.string("title")?,
        idempotent: table.optional("idempotent", Node::boolean)?,
        destructive: table.optional("destructive", Node::boolean)?,
    })
}

fn any_object() -> Map<String, Value> {
    Map::from_iter([("type".to_owned(), "object".into())])
}

fn output(node: Node<'_>) -> Result<Map<String, Value>, Fault> {
    let schema = node.json()?;
    if let Err(error) = jsonschema::validator_for(&schema) {
        return Err(node.spot().fault(format!("this is not a JSON Schema: {error}")));
    }
    match schema {
        Value::Object(schema) if schema.get("type").is_some_and(|kind| kind == "object") => {
            Ok(schema)
        }
        _ => Err(node.spot().fault("a result is an object").help("add `type = \"object\"`")),
    }
}
