//! The reference page, `docs/tools.md`.

use guard::catalog::{Need, Param, Role, Shape, Tool};

use super::catalog::SUBJECTS;
use super::code;
use super::outline::outline;
use super::schema::Schemas;
use crate::project::edits::EDIT_KINDS;

const INTRODUCTION: &str = "\
# Tools

This page is generated from the catalog by `ghidra-guard tools`.

Addresses are hex, with or without `0x`, and may carry a space (`code:0010`). Any may be an [expression](firmware.md#expressions). A function is named by
its entry address, its name or its qualified name. A `pattern` is a regular expression, unanchored
and blind to case, without look-around or back-references. Any result may also carry `warnings`.
The effects are those that [policies](policy.md) see; those after the first depend on the arguments.
[What the model sees](context.md) covers pages, empty values, and the shorter texts of MCP's tool list.
";

pub fn reference() -> String {
    let mut page = vec![INTRODUCTION.to_owned()];
    for (heading, declare) in SUBJECTS {
        page.push(format!("## {heading}\n"));
        page.extend(declare().iter().map(|(tool, _)| tool_section(tool)));
    }
    page.push("## Code\n".to_owned());
    page.extend(code::tools().iter().map(|tool| tool_section(tool)));
    page.push("## Kinds of edit\n".to_owned());
    for kind in EDIT_KINDS.iter() {
        page.push(format!(
            "### `kind: {}`\n\n{}\n{}",
            kind.name,
            kind.description,
            table(&kind.fields)
        ));
    }
    page.join("\n")
}

fn tool_section(tool: &Tool) -> String {
    let effects: Vec<_> = tool.effects().iter().map(|effect| format!("`{effect}`")).collect();
    format!(
        "### `{}`\n\n{}\n{}\nEffects: {}. Returns {}.\n",
        tool.name,
        tool.description,
        table(&tool.params),
        effects.join(", "),
        outline(&tool.result_schema()),
    )
}

fn table(params: &[Param]) -> String {
    if params.is_empty() {
        return String::new();
    }
    let rows: String = params.iter().map(row).collect();
    format!("\n| Argument | Type | Default | Meaning |\n|---|---|---|---|\n{rows}")
}

fn row(param: &Param) -> String {
    let mut shape = match param.shape {
        _ if !param.choices.is_empty() => format!("`{}`", param.choices.join("`, `")),
        Shape::String => "string".to_owned(),
        Shape::Integer => "integer".to_owned(),
        Shape::Boolean => "boolean".to_owned(),
        Shape::OneOrMoreStrings => "string or list".to_owned(),
        Shape::Sizes => "integer, expression or list".to_owned(),
        Shape::Number => "number".to_owned(),
        Shape::Strings => "list of strings".to_owned(),
        Shape::IntegerOrString => "integer or string".to_owned(),
        Shape::Values => "list of numbers and buffers".to_owned(),
        Shape::Any => "any".to_owned(),
        Shape::Options => "object".to_owned(),
        Shape::Edits => "list of [edits](#kinds-of-edit)".to_owned(),
    };
    if matches!(param.role, Role::File | Role::FilesOrFolders | Role::Destination) {
        shape += " (host path)";
    }
    let default = match &param.need {
        Need::Required => "required".to_owned(),
        Need::Optional => String::new(),
        Need::Default(value) => format!("`{value}`"),
    };
    format!("| `{}` | {shape} | {default} | {} |\n", param.name, param.description)
}
