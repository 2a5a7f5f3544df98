//! A tool that is listed but cannot be called for real fails here.

use std::collections::BTreeSet;

use base64::prelude::*;
use serde_json::{Value, json};

use super::lab::{Server, at, lab, text, world_with_project};
use crate::support::{World, fixture};

/// The machine on which [`calls`] succeed.
pub fn world() -> World {
    let world = world_with_project();
    let chat = world.write("chat/note.bin", "x").parent().unwrap().to_owned();
    world.env("OPENWEBUI_UPLOADS_DIR", chat)
}

/// A call of each tool, in an order that works.
pub fn calls() -> Vec<(String, Value)> {
    let on_project = json!({
        "list_programs": {"refresh": true},
        "analyze_binary": {"binary_path": fixture("sample")},
        "analyze_binaries": {"paths": fixture("crackme")},
        "upload_binary": {"filename": "a.bin", "content_base64": BASE64_STANDARD.encode("a")},
        "list_uploads": {},
        "delete_upload": {"filename": "a.bin"},
        "list_chat_uploads": {},
        "run_code": {"code": "[None, list_uploads()]"},
        "describe_tools": {"query": "bytes"},
        "list_symbols_project": {},
        "resolve_symbol": {"name": "puts"},
        "search_code_project": {"query": "puts"},
    });
    let on_sample = json!({
        "get_program_info": {},
        "list_memory_blocks": {},
        "list_analysis_options": {},
        "list_functions": {},
        "list_strings": {},
        "list_symbols": {},
        "list_types": {},
        "get_type": {"name": "int"},
        "list_classes": {},
        "read_data": {"address": "counter", "type": "int"},
        "list_field_uses": {"struct": "Elf64_Ehdr", "field": "e_entry"},
        "get_function_at": {"address": at("leaf", 0)},
        "decompile_function": {"function": "leaf"},
        "disassemble": {"target": "leaf"},
        "read_bytes": {"address": "leaf"},
        "list_xrefs_to": {"target": "leaf"},
        "list_xrefs_from": {"target": "leaf"},
        "gen_callgraph": {"function": "main"},
        "get_cfg": {"function": "main"},
        "find_call_paths": {"source": "main", "target": "leaf"},
        "list_call_sites": {"function": "leaf"},
        "trace_value": {"function": "leaf", "variable": "param_1"},
        "find_flows": {},
        "search_constants": {"value": 42},
        "search_instructions": {"mnemonic": "call"},
        "search_memory": {"text": "Sample"},
        "search_code": {"query": "puts"},
        "clear_code_cache": {},
        "summarize_program": {},
        "describe_function": {"function": "main"},
        "emulate_function": {"function": "leaf", "arguments": [1]},
        "recover_strings": {},
        "list_comments": {},
        "diff_programs": {"other": "crackme"},
        "diff_functions": {"function": "main", "other": "crackme"},
        "match_functions": {"other": "crackme"},
        "find_similar_functions": {"function": "leaf"},
        "transfer_annotations": {"other": "crackme", "dry_run": true},
        "export_program": {"path": "sample.out", "format": "patched"},
        "list_history": {"who": "nobody"},
        "rename_function": {"target": "answer", "new_name": "forty_two"},
        "rename_variable": {"function": "leaf", "variable": "param_1", "new_name": "x"},
        "set_variable_type": {"function": "leaf", "variable": "x", "type": "uint"},
        "rename_data": {"address": "counter", "new_name": "visits"},
        "set_function_prototype": {"target": "magic", "prototype": "uint magic(uint x)"},
        "set_comment": {"address": "leaf", "comment": "a leaf"},
        "apply_edits": {"edits": [{"kind": "define_type", "c": "enum e { A }"}]},
        "undo": {"dry_run": true},
        "run_ghidra_script": {"script_name": "HelloWorldScript.java"},
        "reanalyze": {},
        "delete_program": {},
    });

    let mut on_sample = on_sample.as_object().unwrap().clone();
    on_sample.values_mut().for_each(|args| args["program"] = json!("sample"));
    on_project.as_object().unwrap().clone().into_iter().chain(on_sample).collect()
}

#[test]
fn every_listed_tool_answers_a_real_call_within_its_schema() {
    let world = world();
    let server = Server::start(&world);
    let mut called = BTreeSet::new();
    for (tool, args) in calls() {
        server.ok(&tool, args);
        called.insert(tool);
    }
    let listed = server.client.tools();
    assert_eq!(called, listed.iter().map(|tool| text(&tool["name"]).to_owned()).collect());
}

/// Only results that Ghidra 10.3 and 12.1 share. Their values were checked against `objdump`.
#[test]
fn whole_results_keep_their_shapes() {
    let sample = lab().shared("sample");
    let calls = json!({
        "list_functions": {"pattern": "^(leaf|answer)$"},
        "list_strings": {"pattern": "Sample"},
        "get_function_at": {"address": at("leaf", 1)},
        "disassemble": {"target": "answer"},
        "read_bytes": {"address": "answer", "size": 8},
        "list_xrefs_from": {"target": "diamond"},
        "gen_callgraph": {"function": "diamond"},
        "get_cfg": {"function": "answer"},
        "find_call_paths": {"source": "main", "target": "leaf"},
        "list_call_sites": {"function": "leaf"},
        "trace_value": {"function": "leaf", "variable": "param_1"},
        "find_flows": {},
        "search_constants": {"value": 42},
        "search_memory": {"text": "Sample"},
    });
    let answer = |(tool, args): (&String, &Value)| (tool.clone(), sample.ok(tool, args.clone()));
    let results: Value = calls.as_object().unwrap().iter().map(answer).collect();
    insta::assert_json_snapshot!(results);
}
