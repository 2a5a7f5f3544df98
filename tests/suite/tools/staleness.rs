//! What is kept between calls is never stale, whatever was edited.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::lab::{Program, Server, at, eventually, world_with_project};
use super::scripts::script;
use crate::engine::journal::crash;
use crate::engine::processes::{is_running, jvm, signal};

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
        ("list_xrefs_to", json!({"target": [functions[0], at("counter", 0), "puts", "main"]})),
        ("list_xrefs_to", json!({"target": "strcpy"})),
        ("search_code", every_line),
        ("search_code", json!({"query": "callee tally money seed note", "mode": "semantic"})),
        ("list_functions", json!({"include_thunks": true, "include_external": true})),
        ("list_symbols", json!({"kind": "data"})),
        ("list_strings", json!({})),
        ("list_comments", json!({})),
        ("list_symbols", json!({"kind": "namespace"})),
        ("describe_function", json!({"function": functions[1]})),
        ("read_bytes", json!({"address": at("answer", 0)})),
        ("list_types", json!({"pattern": "account|colour|spare|packet"})),
        ("list_symbols", json!({"kind": "import"})),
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

/// Edits whose effect on the C and the tables is easy to get wrong.
fn awkward_edits() -> Vec<Value> {
    let rename = |target: &str, name: &str| json!({"kind": "rename_function", "target": target, "new_name": name});
    let of = |function| at(function, 0);
    vec![
        // A caller's local, a word of a string, and the name of another function.
        rename(&of("chain_b"), "iVar1"),
        rename(&of("count_digits"), "total"),
        rename(&of("factorial"), "other::diamond"),
        // That of an import.
        rename(&of("is_even"), "puts"),
        // Thunks, and a name that is made from this one's.
        rename("strcpy", "copy"),
        json!({"kind": "set_variable_type", "function": of("copy_text"), "variable": "param_1", "type": "int[2][3] *"}),
        json!({"kind": "set_prototype", "target": "strlen", "prototype": "int strlen(long text)"}),
        json!({"kind": "rename_data", "address": "__libc_start_main", "new_name": "start"}),
        json!({"kind": "rename_data", "address": of("endpoint"), "new_name": "a.b"}),
        json!({"kind": "rename_data", "address": at("scratch", 9), "new_name": "unused"}),
        json!({"kind": "rename_variable", "function": of("three_locals"), "variable": "iVar2", "new_name": "second"}),
        json!({"kind": "set_comment", "address": of("main"), "comment": "calls answer and callee_0"}),
        rename(&of("answer"), "reply"),
    ]
}

#[derive(Clone, Debug)]
enum Change {
    Edit(Value),
    /// An edit, and then `undo`.
    Undone(Value),
    Script,
}

/// `STALENESS_SEED` chooses another order, and other moments for the kills.
#[test]
fn kept_answers_equal_fresh_ones_after_random_edits_undos_scripts_and_kills() {
    let world = world_with_project().env("GHIDRA_GUARD_AHEAD_CORES", "1");
    let server = Server::start(&world);
    let program = server.program("sample");
    prepare(&program);
    let body = format!(r#"setPlateComment(toAddr("{}"), "by a script");"#, at("leaf", 0));
    let mut writing = script(&world, "Writes", &body);
    writing["read_only"] = json!(false);
    let undone = [
        json!({"kind": "rename_function", "target": at("dispatch", 0), "new_name": "gone"}),
        json!({"kind": "set_prototype", "target": at("dispatch", 0), "prototype": "void f(void)"}),
    ];
    let mut others = Vec::from_iter(awkward_edits().into_iter().map(Change::Edit));
    others.extend(undone.into_iter().map(Change::Undone).chain([Change::Script]));

    let seed = super::lab::setting("STALENESS_SEED", 1);
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let mut kept = Vec::new();
    for (round, others) in [others, Vec::new()].into_iter().enumerate() {
        let changes = Vec::from_iter(edits(round).into_iter().map(Change::Edit).chain(others));
        let order = (Just(changes.clone()).prop_shuffle(), [0..changes.len(), 0..changes.len()]);
        let (changes, [jvm_dies, owner_dies]) = order.new_tree(&mut runner).unwrap().current();
        for (nth, change) in changes.into_iter().enumerate() {
            server.await_index();
            match &change {
                Change::Edit(edit) => program.edit(json!([edit])),
                Change::Undone(edit) => {
                    program.edit(json!([edit]));
                    assert_eq!(program.ok("undo", json!({}))["conflicts"], json!([]));
                }
                Change::Script => _ = program.ok("run_ghidra_script", writing.clone()),
            }
            kept = answers(&program);
            if nth == owner_dies {
                crash(&server);
            } else if nth == jvm_dies {
                let java = jvm(&server);
                signal(java, Signal::KILL);
                eventually("the JVM has ended", || !is_running(java));
            }
            if [owner_dies, jvm_dies].contains(&nth) {
                assert_eq!(kept, answers(&program), "after {change:?} and a kill");
            }
            program.ok("clear_code_cache", json!({}));
            assert_eq!(kept, answers(&program), "after {change:?}");
        }
    }
    drop(server);
    assert_eq!(kept, answers(&Server::start(&world).program("sample")), "after a restart");
}
