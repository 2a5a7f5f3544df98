//! Which arguments of our tools a translation knows. It would pass over any other in silence, and
//! so make a dry run a real one.

use guard::catalog::{Need, Tool};
use guard::error::{CallError, ErrorKind};
use policy::Args;
use policy::text::quoted;
use serde_json::Value;

/// List an argument only once every translation of its tool honours it, or says that it cannot.
fn known(tool: &str) -> &'static str {
    match tool {
        "analyze_binaries" => "paths force recursive processor cspec max_cpu",
        "analyze_binary" => "binary_path force processor cspec max_cpu analyzer_options",
        "apply_edits" => "program edits",
        "decompile_function" => "program function start_line",
        "delete_program" | "get_program_info" | "list_memory_blocks" => "program",
        "disassemble" => "program target count include_bytes",
        "gen_callgraph" => "program function direction depth max_nodes",
        "get_function_at" => "program address",
        "list_functions" => {
            "program pattern name_contains limit offset include_thunks include_external"
        }
        "list_programs" => "refresh",
        "list_strings" => "program pattern contains min_length limit offset",
        "list_symbols" => "program kind pattern name_contains limit offset",
        "list_symbols_project" => "programs kind pattern limit offset",
        "list_xrefs_from" | "list_xrefs_to" => "program target limit offset",
        "read_bytes" => "program address size",
        "rename_data" => "program address new_name",
        "rename_function" => "program target new_name",
        "rename_variable" => "program function variable new_name",
        "search_code" => "program query mode limit context refresh",
        "search_code_project" => "programs query mode limit context refresh",
        "set_comment" => "program address comment comment_type",
        "set_function_prototype" => "program target prototype",
        "set_variable_type" => "program function variable type",
        _ => "",
    }
}

/// Passes what is known, and what is left at its default and so asks for nothing.
pub fn check(tool: &str, declared: &Tool, args: &Args) -> Result<(), CallError> {
    let is_safe = |name: &str, value: &Value| {
        let need = declared.param(name).map(|param| &param.need);
        // Only our engine works out an expression.
        let is_plain = name != "size" || guard::json::items(value).iter().all(Value::is_number);
        (is_plain && known(tool).split(' ').any(|known| known == name))
            || matches!(need, Some(Need::Default(default)) if default == value)
    };
    match args.iter().find(|(name, value)| !is_safe(name, value)) {
        Some((name, _)) => Err(CallError::new(
            ErrorKind::Unsupported,
            format!("this upstream cannot do what {} asks for", quoted(name)),
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use guard::catalog::{Param, Role, Shape};
    use serde::Deserialize;
    use serde_json::json;

    use super::super::source::Edit;
    use super::super::{ghidramcp, pyghidra};
    use super::*;
    use crate::tools::own_tool;

    #[test]
    fn an_argument_that_a_tool_gains_is_refused_unless_left_at_its_default() {
        let mut tool = Tool::clone(own_tool("delete_program").unwrap());
        let mut gained = Param::new("keep_copy", Shape::Any, Role::Plain, "");
        gained.need = Need::Default(false.into());
        tool.params.push(gained);
        let call = |args: Value| check("delete_program", &tool, args.as_object().unwrap());
        let refusal = call(json!({"program": "a", "keep_copy": true})).unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::Unsupported);
        assert!(refusal.message.contains("`keep_copy`"));
        call(json!({"program": "a", "keep_copy": false})).unwrap();
    }

    #[test]
    fn a_field_that_an_edit_gains_is_refused() {
        let mut edit = json!({"kind": "rename_function", "target": "a", "new_name": "b"});
        assert!(Edit::deserialize(&edit).is_ok());
        edit["only_if_unnamed"] = true.into();
        assert!(Edit::deserialize(&edit).is_err());
        edit["kind"] = "define_type".into();
        assert!(matches!(Edit::deserialize(&edit), Ok(Edit::OfTypes)));
    }

    #[test]
    fn only_our_extras_are_unknown() {
        let mut unknown = std::collections::BTreeSet::new();
        for name in [pyghidra::OFFERED, ghidramcp::OFFERED].concat() {
            let (tool, known) = (own_tool(name).unwrap(), Vec::from_iter(known(name).split(' ')));
            assert!(known.iter().all(|known| tool.param(known).is_some()), "{name}");
            let declared = tool.params.iter().map(|param| param.name.as_str());
            unknown.extend(declared.filter(|declared| !known.contains(declared)));
        }
        assert_eq!(
            unknown,
            [
                "addresses",
                "atomic",
                "base_address",
                "dry_run",
                "member",
                "name",
                "return_code",
                "wait_s"
            ]
            .into()
        );
    }
}
