//! References, call graphs and control flow.

use serde_json::{Value, json};

use super::lab::{assert_has, at, column, fields, lab, rows, symbol, text, warning};
use crate::support::fixture;

fn calls(row: &Value, field: &str) -> Value {
    let calls = rows(&row["xrefs"]).iter().filter(|xref| text(&xref["ref_type"]).ends_with("CALL"));
    calls.map(|xref| xref[field].clone()).collect()
}

#[test]
fn references_to_a_function_name_its_callers() {
    let sample = lab().shared("sample");
    let found = sample.ok("list_xrefs_to", json!({"target": ["leaf", "nothing"]}));
    let [leaf, nothing] = rows(&found["results"]) else { panic!("{found:#}") };
    assert_eq!(calls(leaf, "from_function"), json!(["left", "right", "chain_c", "three_locals"]));
    assert_eq!(fields(leaf, ["program", "resolved_kind"]), json!([null, "function"]));
    assert!(nothing["error"].is_string() && nothing["resolved_address"].is_null());

    let page = sample.ok("list_xrefs_to", json!({"target": "leaf", "offset": 1, "limit": 2}));
    assert_eq!(rows(&page["results"][0]["xrefs"]), &rows(&leaf["xrefs"])[1..3]);
    assert_eq!(fields(&page["results"][0], ["total", "returned"]), json!([leaf["total"], 2]));
}

#[test]
fn references_from_a_function_cover_its_whole_body() {
    let found = lab().shared("sample").ok("list_xrefs_from", json!({"target": "diamond"}));
    assert_eq!(calls(&found["results"][0], "to_address"), json!([at("left", 0), at("right", 0)]));
}

#[test]
fn a_list_of_programs_names_the_program_in_each_row() {
    let programs = [&lab().shared("sample").name, "absent", &lab().shared("classes").name];
    let found = lab().ok("list_xrefs_to", json!({"program": programs, "target": "main"}));
    assert_eq!(found["program"], "*");
    assert_eq!(column(&found["results"], "program"), json!(["sample", "classes"]));
    assert_eq!(
        fields(&found["failures"][0], ["program", "error_kind"]),
        json!(["absent", "not_found"])
    );
    lab().program("absent").fails("list_xrefs_to", json!({"target": "main"}), "not_found");
}

#[test]
fn an_address_with_its_space_is_accepted_back() {
    let args = json!({"binary_path": fixture("i8051.bin"), "processor": "8051:BE:16:default"});
    let imported = lab().ok("analyze_binary", args);
    let found_nothing = imported["info"]["function_count"] == 0;
    assert_eq!(warning(&imported, "no_functions").is_some(), found_nothing);
    let image = lab().program("i8051.bin");
    for spelling in ["CODE:0040", "code:0040", "CODE:0x40"] {
        let row = image.ok("list_xrefs_to", json!({"target": spelling}))["results"][0].take();
        assert_eq!(fields(&row, ["resolved_address", "error"]), json!(["CODE:0040", null]));
        assert_eq!(image.ok("read_bytes", json!({"address": spelling}))["hex"], "04f59022");
    }
    let other_space = image.ok("list_xrefs_to", json!({"target": "INTMEM:40"}));
    assert_eq!(other_space["results"][0]["resolved_address"], "INTMEM:40");
}

#[test]
fn every_address_that_is_printed_for_an_import_has_the_references_of_its_name() {
    for (file, name, user) in [
        ("hello32.exe", "puts", "greet"),
        ("app.exe", "vault_open", "entry"),
        ("sample", "malloc", "copy_text"),
        ("hello-aarch64", "puts", "greet"),
        ("hello-macho", "_puts", "_greet"),
    ] {
        let program = lab().shared(file);
        let to = |target: &Value| {
            program.ok("list_xrefs_to", json!({"target": target}))["results"][0].take()
        };
        let by_name = to(&json!(name));
        assert!(rows(&calls(&by_name, "from_function")).contains(&json!(user)), "{by_name:#}");

        let pattern = format!("^(PTR_)?{name}(_[0-9a-f]+)?$");
        let symbols = |kind| {
            program.ok("list_symbols", json!({"kind": kind, "pattern": pattern}))["symbols"].take()
        };
        let args = json!({"pattern": pattern, "include_thunks": true, "include_external": true});
        let functions = program.ok("list_functions", args)["functions"].take();
        let chain = lab().ok("resolve_symbol", json!({"name": name, "programs": file}));
        let printed = [
            column(&symbols("import"), "address"),
            column(&symbols("function"), "address"),
            column(&symbols("data"), "address"),
            column(&symbols("label"), "address"),
            column(&functions, "address"),
            column(&chain["results"][0]["layers"], "address"),
            column(&by_name["xrefs"], "to_address"),
        ];
        assert!(!rows(&printed[0]).is_empty());
        for address in printed.iter().flat_map(rows).filter(|address| !address.is_null()) {
            assert_eq!(to(address)["xrefs"], by_name["xrefs"], "{file} {address}");
        }
    }
}

#[test]
fn a_call_graph_runs_from_caller_to_callee_in_both_directions() {
    let sample = lab().shared("sample");
    insta::assert_json_snapshot!(sample.ok("gen_callgraph", json!({"function": "diamond"})));

    let args = json!({"function": "chain_c", "direction": "calling", "depth": 2});
    let callers = sample.ok("gen_callgraph", args);
    assert_eq!(column(&callers["nodes"], "name"), json!(["chain_c", "chain_b", "chain_a"]));
    assert!(text(&callers["mermaid"]).ends_with("    n1 --> n0\n    n2 --> n1\n"));
}

#[test]
fn a_call_graph_is_bounded_and_says_so() {
    let sample = lab().shared("sample");
    let summary = |args: Value| {
        let names = ["requested_depth", "reached_depth", "node_count", "edge_count", "truncated"];
        fields(&sample.ok("gen_callgraph", args), names)
    };
    assert_eq!(summary(json!({"function": "is_even", "depth": 99})), json!([10, 1, 2, 2, false]));
    assert_eq!(summary(json!({"function": "leaf"})), json!([3, 0, 1, 0, false]));
    assert_eq!(summary(json!({"function": "diamond", "max_nodes": 2})), json!([3, 1, 2, 1, true]));
    assert_eq!(summary(json!({"function": "diamond", "max_nodes": -1})), json!([3, 0, 1, 0, true]));
}

#[test]
fn an_import_and_its_thunks_are_one_node_but_overloads_are_two() {
    let graph = lab().shared("sample").ok("gen_callgraph", json!({"function": "print_banner"}));
    assert_eq!(column(&graph["nodes"], "name"), json!(["print_banner", "puts"]));
    assert_eq!(graph["edge_count"], 1);

    let graph = lab().shared("classes").ok("gen_callgraph", json!({"function": "main"}));
    let names = json!(["main", "A::read", "B::read", "nested", "scale", "scale"]);
    assert_eq!(column(&graph["nodes"], "name"), names);
}

#[test]
fn blocks_and_edges_follow_the_jumps_that_objdump_shows() {
    let args = json!({"function": ["dispatch", "diamond", "nothing"]});
    let batch = lab().shared("sample").ok("get_cfg", args);
    let sizes = |row: &Value| -> u64 {
        rows(&row["blocks"]).iter().map(|block| block["size"].as_u64().unwrap()).sum()
    };
    assert_eq!(sizes(&batch["results"][0]), symbol("sample", "dispatch").1);
    assert_eq!(fields(&batch["results"][1], ["block_count", "edge_count"]), json!([1, 0]));
    assert_eq!(fields(&batch, ["succeeded", "failed"]), json!([2, 1]));
    let edges = rows(&batch["results"][0]["edges"]);
    let count = |kind: &str| edges.iter().filter(|edge| edge["kind"] == kind).count();
    // Ghidra 10 counts the default among the targets of the jump table.
    assert!(matches!(["conditional", "unconditional", "indirect"].map(count), [1, 0, 6 | 7]));
}

#[test]
fn call_paths_are_found_depth_first_within_their_bounds() {
    let sample = lab().shared("sample");
    let paths = |args: Value| {
        let found = sample.ok("find_call_paths", args);
        let names: Value = rows(&found["paths"]).iter().map(|path| column(path, "name")).collect();
        json!([names, found["truncated"]])
    };
    let (left, right) = (["diamond", "left", "leaf"], ["diamond", "right", "leaf"]);
    let down = |key: &str, most| json!({"source": "DIAMOND", "target": at("leaf", 0), key: most});
    assert_eq!(paths(down("max_paths", 2)), json!([[left, right], false]));
    assert_eq!(paths(down("max_paths", 1)), json!([[left], true]));
    assert_eq!(paths(down("max_depth", 2)), json!([[left, right], false]));
    assert_eq!(paths(down("max_depth", 1)), json!([[], false]));
    assert_eq!(paths(json!({"source": "factorial", "target": "factorial"})), json!([[], false]));
    let to_import = paths(json!({"source": "copy_text", "target": "malloc"}));
    assert_eq!(to_import, json!([[["copy_text", "malloc"]], false]));
    sample.fails("find_call_paths", json!({"source": "main", "target": "nothing"}), "not_found");
}

#[test]
fn a_search_without_a_path_says_why() {
    let sample = lab().shared("sample");
    let why = |source: &str, target: &str| {
        let args = json!({"source": source, "target": target, "max_depth": 2});
        warning(&sample.ok("find_call_paths", args), "no_path").map(str::to_owned)
    };
    assert_eq!(why("diamond", "leaf"), None);
    for (source, target, cause) in [
        ("chain_a", "leaf", "the shortest path has 3 calls"),
        ("leaf", "diamond", "only the other way"),
        ("main", "never_called", "no function calls `never_called`"),
        ("leaf", "is_odd", "`leaf` calls no function"),
        ("left", "right", "at any depth"),
        ("factorial", "factorial", "are both `factorial`"),
    ] {
        assert_has(&why(source, target).unwrap(), cause);
    }
}

#[test]
fn a_trillion_call_paths_give_a_bounded_answer() {
    let large = lab().shared("large");
    let search = |target: &str| {
        let args = json!({"source": "top", "target": target, "max_depth": i64::MAX, "max_paths": i64::MAX});
        large.ok("find_call_paths", args)
    };
    assert_eq!(fields(&search("island"), ["path_count", "truncated"]), json!([0, false]));
    let found = search("bottom");
    assert_eq!((rows(&found["paths"][0]).len(), &found["truncated"]), (22, &json!(true)));
    assert_has(warning(&found, "search_incomplete").unwrap(), "max_depth");
}

#[test]
fn a_symbol_is_followed_through_a_forwarder_and_an_api_set() {
    let programs =
        ["impl.dll", "forwarder.dll", "app.exe", "sample"].map(|name| lab().shared(name).name);
    let names = ["vault_open", "vault_close", "vault_size", "VAULT_OPEN"];
    let found = lab().ok("resolve_symbol", json!({"name": names, "programs": programs}));
    let [open, close, size, other_case] = rows(&found["results"]) else { panic!("{found:#}") };
    for chain in [open, close, size] {
        let layers = &chain["layers"];
        assert_eq!(column(layers, "program"), json!(["app.exe", "forwarder.dll", "impl.dll"]));
        assert_eq!(column(layers, "library_program"), json!(["forwarder.dll", "impl.dll", null]));
        assert_eq!(column(layers, "is_terminal"), json!([false, false, true]));
        assert_eq!(
            fields(chain, ["terminal_program", "absent_from"]),
            json!(["impl.dll", ["sample"]])
        );
    }
    assert_eq!(open["notes"], json!([]));
    assert_has(text(&close["notes"][0]), "API-MS-WIN-VAULT-L1-1-0.DLL");
    assert_eq!(fields(other_case, ["layers", "terminal_program"]), json!([[], null]));

    let args = json!({"name": "vault_open", "programs": "app.exe"});
    let unfinished = lab().ok("resolve_symbol", args)["results"][0].take();
    assert!(unfinished["terminal_program"].is_null() && unfinished["notes"][0].is_string());
}
