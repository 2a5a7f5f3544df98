//! What is kept between calls is never stale, whatever was edited.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::lab::{PROJECT, Program, Server, at, projects, world_with_project};

const FUNCTIONS: [&str; 4] = ["leaf", "left", "fill_packet", "account_balance"];

/// One edit of every kind. Callees and types come first, since their changes show elsewhere.
pub fn edits(round: usize) -> Vec<Value> {
    let new = |name: &str| format!("{name}_{round}");
    let [leaf, left, fill_packet, balance] = FUNCTIONS.map(|function| at(function, 0));
    let number = ["long", "uint"][round % 2];
    vec![
        json!({"kind": "rename_function", "target": leaf, "new_name": new("callee")}),
        json!({"kind": "set_prototype", "target": leaf, "prototype": format!("{number} f(int {})", new("seed"))}),
        json!({"kind": "define_type", "on_conflict": "replace", "c": format!("struct account {{ int {}; int b; long c; }}", new("id"))}),
        json!({"kind": "struct_field", "struct": "account", "action": "rename", "offset": "4", "new_name": new("money")}),
        json!({"kind": "apply_type", "address": at("accounts", 0), "type": "account[3]", "clear": true}),
        json!({"kind": "enum_member", "enum": "colour", "action": "add", "name": new("SHADE"), "value": round + 2}),
        json!({"kind": "delete_type", "type": format!("spare_{round}")}),
        json!({"kind": "fill_struct", "function": fill_packet, "variable": "param_1", "name": new("packet")}),
        json!({"kind": "rename_data", "address": at("counter", 0), "new_name": new("tally")}),
        json!({"kind": "rename_variable", "function": left, "variable": format!("x_{round}"), "new_name": format!("x_{}", round + 1)}),
        json!({"kind": "set_variable_type", "function": balance, "variable": "param_1", "type": number}),
        json!({"kind": "set_comment", "address": left, "comment": new("note"), "comment_type": "plate"}),
        json!({"kind": "set_namespace", "target": at("right", 0), "namespace": new("space")}),
        json!({"kind": "set_function_attributes", "target": at("chain_c", 0), "no_return": round == 0}),
        json!({"kind": "patch_bytes", "address": at("answer", 1), "hex": format!("0{round}")}),
        json!({"kind": "clear_code", "address": at(["never_called", "is_odd"][round % 2], 0)}),
        json!({"kind": "create_function", "address": at(["magic", "wide_text"][round % 2], 0), "name": new("made")}),
        json!({"kind": "disassemble", "address": at("chain_a", 0)}),
        json!({"kind": "add_memory_block", "name": new("ram"), "address": format!("0x{}0000000", round + 1), "size": 64}),
        json!({"kind": "add_reference", "address": at("right", round as u64 * 8), "target": at("counter", 0)}),
        json!({"kind": "set_equate", "address": at("left", 9), "name": new("BONUS")}),
    ]
}

pub fn answers(program: &Program) -> Vec<Value> {
    let functions = FUNCTIONS.map(|function| at(function, 0));
    let every_line = json!({"query": "^\\{", "mode": "literal", "limit": 0, "context": 100});
    let questions = [
        ("decompile_function", json!({"function": functions})),
        ("search_code", every_line),
        ("search_code", json!({"query": "callee tally money seed note", "mode": "semantic"})),
        ("list_functions", json!({})),
        ("list_symbols", json!({"kind": "data"})),
        ("list_strings", json!({})),
        ("list_comments", json!({})),
        ("list_symbols", json!({"kind": "namespace"})),
        ("describe_function", json!({"function": functions[1]})),
        ("read_bytes", json!({"address": at("answer", 0)})),
        ("list_types", json!({"pattern": "account|colour|spare|packet"})),
        ("list_xrefs_to", json!({"target": [functions[0], at("counter", 0)]})),
        ("gen_callgraph", json!({"function": "main"})),
        ("search_constants", json!({"value": "10"})),
        ("get_program_info", json!({})),
    ];
    let answer = |(tool, args)| {
        let mut answer = program.ok(tool, args);
        answer.as_object_mut().unwrap().remove("from_cache");
        answer
    };
    questions.into_iter().map(answer).collect()
}

/// What two rounds of [`edits`] build on.
pub fn prepare(program: &Program) {
    program.edit(json!([
        {"kind": "define_type", "c": "struct account { int id; int b; long c; }"},
        {"kind": "define_type", "c": "enum colour { RED = 1 }"},
        {"kind": "define_type", "c": "typedef int spare_0;"},
        {"kind": "define_type", "c": "typedef int spare_1;"},
        {"kind": "rename_variable", "function": "left", "variable": "param_1", "new_name": "x_0"},
        {"kind": "clear_code", "address": "magic"},
        {"kind": "clear_code", "address": "wide_text"},
    ]));
}

#[test]
fn kept_answers_equal_fresh_ones_after_random_edits_of_every_kind() {
    let world = world_with_project();
    let server = Server::start(&world);
    let program = server.program("sample");
    prepare(&program);

    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() });
    let mut kept = answers(&program);
    for round in 0..2 {
        for edit in Just(edits(round)).prop_shuffle().new_tree(&mut runner).unwrap().current() {
            program.edit(json!([edit]));
            kept = answers(&program);
            program.ok("clear_code_cache", json!({}));
            assert_eq!(kept, answers(&program), "after {edit}");
        }
    }
    drop(server);
    assert_eq!(kept, answers(&Server::start(&world).program("sample")), "after a restart");
}

#[test]
fn decompiled_code_outlasts_the_engine_but_neither_a_change_nor_damage() {
    let world = world_with_project();
    let search = |edit: &[Value]| {
        let server = Server::start(&world);
        let sample = server.program("sample");
        edit.iter().for_each(|edit| sample.edit(json!([edit])));
        let found = sample.ok("search_code", json!({"query": "leaf\\(", "limit": 0}));
        (found["from_cache"] == true, found["returned"].as_u64().unwrap())
    };
    assert_eq!([search(&[]), search(&[])], [(false, 5), (true, 5)]);

    let stored = projects(&world).join(format!("{PROJECT}.code"));
    let file = stored.read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("leaf(", "loaf("))
        .unwrap();
    assert_eq!(search(&[]), (false, 5));
    assert_eq!(
        search(&[json!({"kind": "rename_function", "target": "leaf", "new_name": "twig"})]),
        (false, 0)
    );
}
