use guard::catalog::{Form, Need, Param, Published, Role, Shape, Tool};
use guard::error::{CallError, ErrorKind};
use policy::Effect;
use serde_json::{Value, json};

use super::*;
use crate::config::user_tools::tests::{SOUND, read};
use crate::project::edits::EDIT_KINDS;

const MAX_STRING_BYTES: usize = 1 << 20;
const MAX_LIST_ITEMS: usize = 1000;

fn offered() -> Vec<std::sync::Arc<guard::catalog::Tool>> {
    [own_tools(), code::tools()].concat()
}

fn check(tool: &str, args: Value) -> Result<Value, CallError> {
    own_tool(tool)
        .or(code::tool(tool))
        .unwrap()
        .check(args.as_object().unwrap().clone())
        .map(Value::Object)
}

#[track_caller]
fn refused(tool: &str, args: Value, kind: ErrorKind, saying: &str) {
    let error = check(tool, args).unwrap_err();
    assert!(error.kind == kind && error.message.contains(saying), "{error:?}");
}

/// A new tool or string argument fails here until someone has reviewed what it means to a policy.
#[test]
fn every_tool_has_its_effects_and_every_string_argument_its_role() {
    let tools = offered();
    let lines = tools.iter().map(|tool| {
        let strings = tool.params.iter().filter(|param| {
            param.role != Role::Plain || !matches!(param.shape, Shape::Integer | Shape::Boolean)
        });
        let roles: Vec<_> =
            strings.map(|param| format!("{}: {:?}", param.name, param.role)).collect();
        format!("{} {:?} {}\n", tool.name, tool.effects(), roles.join(", "))
    });
    insta::assert_snapshot!(lines.collect::<String>());

    for tool in offered() {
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

    for tool in offered() {
        assert!(format!("mcp__ghidra-guard__{}", tool.name).len() <= 60);
        assert_portable(&tool.input_schema(Dialect::Portable).into(), &tool.name);
        let output = Value::from(tool.output_schema(false));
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

/// As a client puts it before a model.
fn listed(dialect: Dialect) -> Vec<Value> {
    let mut listing = Listing::new(dialect);
    let tools = offered();
    let entries = tools.iter().map(|tool| {
        let (description, schema) = listing.entry(tool);
        json!({"name": tool.name, "description": description, "inputSchema": schema})
    });
    entries.collect()
}

#[test]
fn the_tool_list_is_short_and_lacks_only_words() {
    fn without_words(schema: &mut Value) {
        let Value::Object(fields) = schema else { return };
        fields.retain(|key, value| key != "description" && *value != json!([]));
        fields.values_mut().for_each(without_words);
    }

    for dialect in [Dialect::Portable, Dialect::Wide] {
        let list = listed(dialect);
        let size = json!(list).to_string().len();
        println!("{dialect:?}: {size} characters");
        assert!(size < 30_000, "{size} characters: move words to a second paragraph");
        for (mut entry, tool) in list.into_iter().zip(offered()) {
            let summary = entry["description"].as_str().unwrap();
            assert!(summary.ends_with('.') && tool.description.starts_with(summary), "{summary}");
            let mut whole = Value::from(tool.input_schema(dialect));
            [&mut whole, &mut entry["inputSchema"]].into_iter().for_each(without_words);
            assert_eq!(entry["inputSchema"], whole);
        }
    }
}

#[test]
fn the_tool_list_keeps_what_a_schema_does_not_show() {
    let list = listed(Dialect::Portable);
    let said = |tool: &str, argument: &str| {
        let entry = list.iter().find(|entry| entry["name"] == tool).unwrap();
        let pointer = format!("/inputSchema/properties/{argument}/description");
        entry.pointer(&pointer).and_then(Value::as_str).unwrap_or_default()
    };
    assert!(said("get_cfg", "function").contains("array"));
    assert!(said("list_xrefs_from", "program").contains("`*`"));
    assert!(said("analyze_binary", "processor").contains("ARM:LE:32:Cortex"));
    let kinds = said("apply_edits", "edits/items/properties/kind");
    assert!(kinds.contains("fill_struct(function, variable, name?)"), "{kinds}");
    assert_eq!([said("analyze_binaries", "processor"), said("get_cfg", "program")], ["", ""]);
}

#[test]
fn the_instructions_start_with_a_paragraph_that_every_client_shows() {
    let (first, _) = TOOL_INSTRUCTIONS.split_once("\n\n").unwrap();
    assert!(first.len() <= 200 && first.contains("`analyze_binary`"), "{}", first.len());
}

/// The least that `params` take.
fn required(params: &[Param]) -> Value {
    let value = |param: &Param| match param.shape {
        Shape::Edits => json!([{"kind": "delete_type", "type": "t"}]),
        _ => json!(param.choices.first().map_or("1", String::as_str)),
    };
    let required = params.iter().filter(|param| param.need == Need::Required);
    required.map(|param| (param.name.clone(), value(param))).collect()
}

#[test]
fn an_empty_value_leaves_any_optional_argument_out() {
    let filled = |params: &[Param], empty: &Value| {
        let mut args = required(params);
        let optional = params.iter().filter(|p| p.need != Need::Required && p.name != "comment");
        optional.for_each(|param| args[&param.name] = empty.clone());
        args
    };
    for empty in [json!(""), json!([]), json!({}), Value::Null] {
        for tool in offered() {
            let bare = check(&tool.name, required(&tool.params)).unwrap();
            assert_eq!(check(&tool.name, filled(&tool.params, &empty)).unwrap(), bare);
        }
        for kind in EDIT_KINDS.iter() {
            let batch = |mut edit: Value| {
                edit["kind"] = json!(kind.name);
                check("apply_edits", json!({"program": "p", "edits": [edit]})).unwrap()
            };
            assert_eq!(batch(filled(&kind.fields, &empty)), batch(required(&kind.fields)));
        }
    }
}

#[test]
fn an_empty_value_or_a_zero_that_means_something_stays() {
    let edit = |edit: Value| {
        check("apply_edits", json!({"program": "p", "edits": [edit]})).unwrap()["edits"][0].take()
    };
    let field = json!({"kind": "struct_field", "struct": "s", "action": "comment", "offset": 0,
                       "comment": ""});
    assert_eq!(edit(field.clone()), field);
    let global = json!({"kind": "set_namespace", "target": "f", "namespace": ""});
    assert_eq!(edit(global.clone()), global);
    let cleared = edit(json!({"kind": "clear_code", "address": "f", "size": 0}));
    assert_eq!(cleared, json!({"kind": "clear_code", "address": "f"}));

    let import = json!({"binary_path": "a", "wait_s": 0, "max_cpu": 0, "analyzer_options": "{}"});
    let checked = json!({"binary_path": "a", "force": false, "wait_s": 0});
    assert_eq!(check("analyze_binary", import).unwrap(), checked);
    let graph = |depth| json!({"program": "p", "function": "f", "depth": depth, "max_nodes": 0});
    let checked = check("gen_callgraph", graph(0)).unwrap();
    assert_eq!([&checked["depth"], &checked["max_nodes"]], [3, 300]);
    refused("gen_callgraph", graph(-1), ErrorKind::BadArgument, "at least 1");
    refused("search_code", json!({"program": "p", "query": ""}), ErrorKind::BadArgument, "empty");
}

#[test]
fn a_limit_of_zero_is_none_in_every_tool() {
    let limited = Vec::from_iter(own_tools().iter().filter(|tool| tool.param("limit").is_some()));
    assert!(limited.len() > 15);
    for tool in limited {
        for (given, meant) in [(json!(0), i64::MAX), (json!("-1"), i64::MAX), (json!(1), 1)] {
            let mut args = required(&tool.params);
            args["limit"] = given;
            assert_eq!(check(&tool.name, args).unwrap()["limit"], meant, "{}", tool.name);
        }
    }
}

#[test]
fn a_place_is_taken_under_any_of_its_names_unless_there_is_a_choice() {
    let declared = json!({"program": "p", "target": "f", "new_name": "g", "return_code": false});
    for name in ["function", "target", "address"] {
        let given = json!({"program": "p", name: "f", "new_name": "g"});
        assert_eq!(check("rename_function", given).unwrap(), declared);
    }
    let padded =
        json!({"program": "p", "target": "f", "function": "", "address": null, "new_name": "g"});
    assert_eq!(check("rename_function", padded).unwrap(), declared);
    for (one, other) in [("function", "address"), ("function", "target")] {
        let two = json!({"program": "p", one: "f", other: "h", "new_name": "g"});
        refused("rename_function", two, ErrorKind::InvalidArguments, "`function` is not an");
    }
    let none = json!({"program": "p", "function": "f"});
    refused("list_strings", none, ErrorKind::InvalidArguments, "`function` is not an");

    let edit = r#"[{"kind": "rename_data", "address": "", "target": "f", "function": "", "new_name": "g"}]"#;
    let checked = check("apply_edits", json!({"program": "p", "edits": edit})).unwrap();
    assert_eq!(checked["edits"], json!([{"kind": "rename_data", "address": "f", "new_name": "g"}]));
}

#[test]
fn another_servers_tool_gets_its_arguments_as_they_are() {
    let mut theirs = Tool::clone(own_tool("list_comments").unwrap());
    theirs.form = Form::Published(
        Published { input: Default::default(), output: None, labels: Default::default() }.into(),
    );
    let check = |args: Value| theirs.check(args.as_object().unwrap().clone());
    let checked = check(json!({"program": "p", "pattern": "", "limit": 0})).unwrap();
    assert_eq!(json!(checked), json!({"program": "p", "pattern": "", "limit": 0, "offset": 0}));
    assert!(check(json!({"program": "p", "target": "f"})).is_err());
}
