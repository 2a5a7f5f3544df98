use guard::catalog::{Role, Shape};
use guard::error::{CallError, ErrorKind};
use policy::Effect;
use serde_json::{Value, json};

use super::*;
use crate::config::user_tools::tests::{SOUND, read};

const MAX_STRING_BYTES: usize = 1 << 20;
const MAX_LIST_ITEMS: usize = 1000;

fn check(tool: &str, args: Value) -> Result<Value, CallError> {
    own_tool(tool).unwrap().check(args.as_object().unwrap().clone()).map(Value::Object)
}

#[track_caller]
fn refused(tool: &str, args: Value, kind: ErrorKind, saying: &str) {
    let error = check(tool, args).unwrap_err();
    assert!(error.kind == kind && error.message.contains(saying), "{error:?}");
}

/// A new tool or string argument fails here until someone has reviewed what it means to a policy.
#[test]
fn every_tool_has_its_effects_and_every_string_argument_its_role() {
    let lines = own_tools().iter().map(|tool| {
        let strings = tool.params.iter().filter(|param| {
            param.role != Role::Plain || !matches!(param.shape, Shape::Integer | Shape::Boolean)
        });
        let roles: Vec<_> =
            strings.map(|param| format!("{}: {:?}", param.name, param.role)).collect();
        format!("{} {:?} {}\n", tool.name, tool.effects(), roles.join(", "))
    });
    insta::assert_snapshot!(lines.collect::<String>());

    for tool in own_tools() {
        assert!(!tool.open_ended && tool.effect != Effect::Unknown, "{}", tool.name);
        for param in tool.with_role(Role::Plain) {
            let telling = ["path", "file", "dir", "program", "script"];
            let reaches = param.shape != Shape::Integer
                && param.name.split('_').any(|word| telling.contains(&word.trim_end_matches('s')));
            assert!(!reaches, "{}.{} needs a role", tool.name, param.name);
        }
    }
}

#[test]
fn schemas_avoid_every_shape_that_breaks_a_client() {
    fn assert_portable(schema: &Value, at: &str) {
        assert!(schema["type"].is_string(), "{at} needs one type");
        for keyword in ["anyOf", "oneOf", "allOf", "$ref", "$defs", "format"] {
            assert!(schema.get(keyword).is_none(), "{at} has {keyword}");
        }
        if schema["type"] == "array" {
            assert_portable(&schema["items"], at);
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            assert_portable(property, &format!("{at}.{name}"));
        }
    }

    for tool in own_tools() {
        assert!(format!("mcp__ghidra-guard__{}", tool.name).len() <= 60);
        assert_portable(&tool.input_schema(Dialect::Portable).into(), &tool.name);
        let output = Value::from(tool.output_schema());
        assert!(jsonschema::meta::is_valid(&output) && output["type"] == "object");
        for breaking in ["\"$ref\"", "\"format\":\"", ":true"] {
            assert!(!output.to_string().contains(breaking), "{} has {breaking}", tool.name);
        }
    }
}

#[test]
fn the_reference_page_is_current() {
    let is_current = include_str!("../../docs/tools.md") == reference();
    assert!(is_current, "run `cargo run -- tools > docs/tools.md`");
}

#[test]
fn values_are_coerced_and_defaults_filled() {
    let given = json!({"program": "p", "limit": "10", "include_thunks": "true", "pattern": "[1]",
                       "name_contains": null, "offset": 2.0});
    let checked = json!({"program": "p", "pattern": "[1]", "limit": 10, "offset": 2,
                         "include_thunks": true, "include_external": false});
    assert_eq!(check("list_functions", given).unwrap(), checked);
}

#[test]
fn a_string_or_list_keeps_its_form() {
    let function = |value| check("get_cfg", json!({"program": "p", "function": value}));
    assert_eq!(function(json!("operator[]")).unwrap()["function"], "operator[]");
    assert_eq!(function(json!("[Foo bar:]")).unwrap()["function"], "[Foo bar:]");
    assert_eq!(function(json!(["a", "", "a"])).unwrap()["function"], json!(["a", "a"]));
    assert_eq!(function(json!(r#"["a","b"]"#)).unwrap()["function"], json!(["a", "b"]));
    assert_eq!(function(json!([""])).unwrap_err().kind, ErrorKind::BadArgument);
}

#[test]
fn wrong_arguments_are_all_named() {
    use ErrorKind::{BadArgument, InvalidArguments};

    refused("rename_function", json!({}), InvalidArguments, "`target` is required\n`new_name`");
    refused("get_program_info", json!({"program": 1}), InvalidArguments, "must be a string");
    refused("get_program_info", json!({"program": null}), InvalidArguments, "must be a string");
    refused("list_programs", json!({"refersh": true}), InvalidArguments, "did you mean `refresh`?");
    refused("list_programs", json!({"refresh": "perhaps"}), InvalidArguments, "true or false");
    refused("list_types", json!({"program": "p", "kind": "x"}), InvalidArguments, "one of struct");
    refused("list_symbols", json!({"program": "p", "kind": "x"}), BadArgument, "one of import");
    let sizes = json!({"program": "p", "address": ["a", "b"], "size": [1, 0]});
    refused("read_bytes", sizes, BadArgument, "at least 1");
}

#[test]
fn one_badly_shaped_edit_fails_the_batch() {
    let batch =
        |edit| json!({"program": "p", "edits": [{"kind": "delete_type", "type": "t"}, edit]});
    let bad = |edit, saying| refused("apply_edits", batch(edit), ErrorKind::BadArgument, saying);
    bad(json!({"kind": "explode"}), "item 1 has unknown `kind`");
    bad(json!({"kind": "rename_data", "address": "1", "new_name": ""}), "must not be empty");
    bad(json!({"kind": "define_type", "c": "x", "on_conflict": "REPLACE"}), "must be one of");

    let edit = json!({"kind": "define_type", "c": "x", "on_conflict": null, "note": "dropped"});
    let checked = json!({"kind": "define_type", "c": "x", "category": "/", "on_conflict": "error"});
    assert_eq!(check("apply_edits", batch(edit)).unwrap()["edits"][1], checked);
}

#[test]
fn sizes_are_bounded() {
    let functions = |value: Value| json!({"program": "p", "function": value});
    assert!(check("get_cfg", functions(vec!["f"; MAX_LIST_ITEMS].into())).is_ok());
    refused(
        "get_cfg",
        functions(vec!["f"; MAX_LIST_ITEMS + 1].into()),
        ErrorKind::TooLarge,
        "items",
    );
    assert!(check("get_cfg", functions("f".repeat(MAX_STRING_BYTES).into())).is_ok());
    let long = functions("f".repeat(MAX_STRING_BYTES + 1).into());
    refused("get_cfg", long, ErrorKind::TooLarge, "bytes");
}

#[test]
fn a_fuzzed_declaration_is_refused_or_has_a_valid_schema() {
    fuzz::mutations(&[SOUND], 1000, |bytes| match read(&String::from_utf8_lossy(bytes)) {
        Ok(tool) => {
            assert!(jsonschema::meta::is_valid(&tool.input_schema(Dialect::Exact).into()))
        }
        Err(fault) => assert!(!fault.to_string().is_empty()),
    });
}
