//! Answers that outlast the engine.

use std::fs;

use serde_json::{Value, json};

use super::lab::{PROJECT, Server, at, projects, world_with_project};

/// What an agent mostly reads, and whether Ghidra was started for it.
fn reads(server: &Server) -> ([Value; 7], bool) {
    let sample = server.program("sample");
    let mut found = server.ok("search_code_project", json!({"query": "leaf\\(|twig\\(|puts"}));
    found["results"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|it| it["from_cache"] = Value::Null);
    let answers = [
        found,
        sample.ok("decompile_function", json!({"function": ["left", at("leaf", 0)]})),
        sample.ok("list_functions", json!({})),
        sample.ok("list_strings", json!({})),
        sample.ok("list_symbols", json!({"kind": "import"})),
        sample.ok("list_xrefs_to", json!({"target": ["left", at("leaf", 0), at("counter", 0)]})),
        server.ok("list_programs", json!({})),
    ];
    (answers, !server.client.status()["engine"]["jvm_pid"].is_null())
}

#[test]
fn after_a_restart_reads_need_no_jvm_unless_the_index_is_damaged() {
    let world = world_with_project().env("GHIDRA_GUARD_AHEAD_CORES", "1");
    let server = Server::start(&world);
    for program in ["crackme", "sample"].map(|name| server.program(name)) {
        program.ok("read_bytes", json!({"address": "main"}));
    }
    server.await_index();
    let ahead = server.program("sample").ok("search_code", json!({"query": "leaf"}));
    assert_eq!(ahead["from_cache"], true);
    server.program("sample").rename("leaf", "twig");
    let (edited, _) = reads(&server);
    assert!(edited[1].to_string().contains("twig("));
    drop(server);
    assert_eq!(reads(&Server::start(&world)), (edited.clone(), false));

    for file in projects(&world).join(format!("{PROJECT}.code")).read_dir().unwrap().flatten() {
        let mut bytes = fs::read(file.path()).unwrap();
        let places = Vec::from_iter(memchr::memmem::find_iter(&bytes, "twig"));
        places.into_iter().for_each(|place| bytes[place] = b's');
        fs::write(file.path(), bytes).unwrap();
    }
    assert_eq!(reads(&Server::start(&world)), (edited, true));
}

#[test]
fn data_flow_outlasts_a_comment_but_not_a_name_or_an_equate() {
    let world = world_with_project();
    let flows = |server: &Server| {
        let args = json!({"sources": "argv", "sinks": "malloc"});
        server.program("sample").ok("find_flows", args)["flows"].to_string()
    };
    let server = Server::start(&world);
    let sample = server.program("sample");
    assert!(!flows(&server).contains("west"));
    sample.rename("copy_text", "west");
    assert!(!flows(&server).contains("BONUS"));
    sample.edit(json!([{"kind": "set_equate", "address": at("copy_text", 9), "name": "BONUS"}]));
    let edited = flows(&server);
    assert!(edited.contains("west") && edited.contains("BONUS"), "{edited}");
    sample.ok("set_comment", json!({"address": at("copy_text", 9), "comment": "a note"}));
    drop(server);

    let server = Server::start(&world);
    assert_eq!(flows(&server), edited);
    assert_eq!(server.client.status()["engine"]["jvm_pid"], Value::Null);
}

#[test]
fn an_edit_costs_only_the_c_that_it_can_affect() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    let is_kept = || sample.ok("search_code", json!({"query": "x"}))["from_cache"] == true;
    sample.ok("read_bytes", json!({"address": "main"}));
    server.await_index();
    assert!(!is_kept(), "it is set not to decompile ahead");

    sample.rename("chain_c", "undone");
    sample.ok("undo", json!({}));
    assert!(is_kept());
    // Each with the functions that have to be decompiled again.
    let cases = [
        (json!({"kind": "rename_function", "target": "chain_c", "new_name": "link"}), vec![]),
        (json!({"kind": "rename_data", "address": "counter", "new_name": "tally"}), vec![]),
        (json!({"kind": "set_comment", "address": "link", "comment": "a"}), vec!["link"]),
        (
            json!({"kind": "rename_variable", "function": "link", "variable": "iVar1", "new_name": "b"}),
            vec!["link"],
        ),
        (
            json!({"kind": "set_prototype", "target": "link", "prototype": "int link(int c)"}),
            vec!["link", "chain_b"],
        ),
    ];
    for (edit, outdated) in cases {
        sample.edit(json!([edit]));
        outdated.iter().for_each(|function| drop(sample.c(function)));
        assert!(is_kept(), "after {edit}");
    }
}
