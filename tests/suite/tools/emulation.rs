//! Emulation and hidden strings. Expected values come from running the program.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::lab::{
    Program, Server, assert_has, column, fields, lab, rows, text, warning, world_with_project,
};
use crate::engine::processes::{await_progress, begin, cancel};
use crate::support::{World, stdout};

struct Built {
    file: PathBuf,
    printed: Vec<String>,
}

fn built() -> &'static Built {
    static BUILT: OnceLock<Built> = OnceLock::new();
    BUILT.get_or_init(|| {
        let source = include_str!("../../fixtures/src/emulated.c");
        let file = lab().compile("emulated", source, &["-O2", "-fstack-protector-all"]);
        let printed = stdout(&Command::new(&file).output().unwrap());
        Built { file, printed: printed.lines().map(str::to_owned).collect() }
    })
}

fn program() -> Program<'static> {
    lab().import(&built().file)
}

#[track_caller]
fn run(function: &str, arguments: Value) -> Value {
    program().ok("emulate_function", json!({"function": function, "arguments": arguments}))
}

#[track_caller]
fn returned(function: &str, arguments: Value) -> Value {
    let mut result = run(function, arguments);
    assert_eq!(result["stopped"], Value::Null);
    result["return_value"].take()
}

#[track_caller]
fn stops(function: &str, arguments: Value, reason: &str, saying: &str) -> Value {
    let mut result = run(function, arguments);
    assert_eq!(result["stopped"]["reason"], reason, "{result:#}");
    assert_has(text(&result["stopped"]["message"]), saying);
    assert_eq!(result["return_value"], Value::Null);
    result["stopped"].take()
}

#[test]
fn a_function_gives_what_it_gives_natively() {
    let native = &built().printed;
    let arguments = json!([{"string": "text"}, 1, -2, "0x3", {"number": "4"}, 5, 6, 7]);
    assert_eq!(returned("weigh", arguments).to_string(), native[0]);

    let label = run("label", json!([{"size": 24}, {"string": "ab-12"}, 0xbee]));
    assert_eq!(label["stopped"], Value::Null);
    assert_eq!(column(&label["arguments"], "string"), json!([native[1], "ab-12", null]));
    assert_eq!(label["return_string"], native[1]);
    assert!(rows(&label["strings"]).contains(&json!("AB___")), "{label:#}");
    assert_eq!(fields(&label["calls"][0], ["function", "count"]), json!(["strdup", 1]));

    let shuffled = run("shuffle", json!([{"hex": hex::encode(b"vector \x80\xff\x91 lanes")}]));
    assert_eq!(shuffled["return_value"].to_string(), native[2]);
    assert_eq!(shuffled["arguments"][0]["hex"], native[3]);
}

#[test]
fn every_run_starts_from_the_file() {
    assert_eq!([(); 2].map(|()| returned("count_up", json!([]))), [41, 41]);
}

#[test]
fn a_prototype_gives_arguments_and_the_result_their_types() {
    let halve = json!({"function": "halve", "arguments": [1.5, -2]});
    program().fails("emulate_function", halve, "bad_argument").saying("set_function_prototype");
    let prototype = json!({"target": "halve", "prototype": "double halve(double x, long long by)"});
    program().ok("set_function_prototype", prototype);
    assert_eq!(returned("halve", json!([1.5, -2])), -0.75);
}

#[test]
fn what_stops_a_run_is_named() {
    let import = stops("ask_system", json!([]), "import", "`getpid`");
    assert_eq!(import["function"], "ask_system");
    assert_has(text(&import["instruction"]), "CALL");
    stops("ask_processor", json!([]), "instruction", "`RDTSC`");

    stops("use_unset", json!([0]), "undefined", "memory that nothing has set");
    stops("use_unset", json!([]), "undefined", "an argument that was not given");
    assert_eq!(returned("use_unset", json!([1])), 8);
    stops("divide", json!([6]), "undefined", "an argument that was not given");
    stops("divide", json!([6, 0]), "fault", "divides by zero");
    assert_eq!(returned("divide", json!([6, 3])), 2);
    stops("join", json!([5]), "undefined", "an argument that was not given");
    assert_eq!(returned("join", json!([5, 1])), 5 + (1_u64 << 32));

    stops("copy", json!([{"size": 4}, {"string": "four"}]), "fault", "outside its buffer");
    stops("copy", json!([{"size": 4}, 8]), "fault", "not mapped");
    let fitting = run("copy", json!([{"size": 5}, {"string": "four"}]));
    assert_eq!(
        json!([fitting["stopped"], fitting["arguments"][0]["string"]]),
        json!([null, "four"])
    );
}

#[test]
fn steps_and_memory_are_limited() {
    let args = json!({"function": "spin", "arguments": [{"size": 4}], "max_steps": 1000});
    let spun = program().ok("emulate_function", args);
    assert_eq!(json!([spun["stopped"]["reason"], spun["steps"]]), json!(["steps", 1000]));
    stops("hoard", json!([33]), "memory", "32 MiB");
    assert_eq!(run("hoard", json!([30]))["stopped"], Value::Null);
}

#[test]
fn the_limits_hold_within_a_modelled_import() {
    let reason = |function: &str, arguments: Value, most: u64| {
        let args = json!({"function": function, "arguments": arguments, "max_steps": most});
        let mut result = program().ok("emulate_function", args);
        assert!(result["steps"].as_u64().unwrap() <= most, "{result:#}");
        result["stopped"]["reason"].take()
    };
    assert_eq!(reason("find_byte", json!([1 << 20]), 1000), "steps");
    assert_eq!(reason("find_byte", json!([900]), 1000), Value::Null);
    let texts = json!([{"string": "a".repeat(2000)}, {"string": "a".repeat(1000) + "b"}]);
    assert_eq!(reason("find_text", texts, 100_000), "steps");
    let place = |part| returned("find_text", json!([{"string": "aaab"}, {"string": part}]));
    assert_eq!(["aab", "", "abc"].map(place), [2, 1, 0]);

    assert_eq!(reason("repeat", json!([(8 << 20) + 1]), 100_000_000), "memory");
    assert_eq!(returned("repeat", json!([8])), 32);
    stops("measure", json!([{"string": "%9999%"}, 0]), "import", "this format");
    assert_eq!(returned("measure", json!([{"string": "%%%9d"}, 0])), 10);
}

#[test]
fn a_long_run_reports_progress_holds_nothing_else_up_and_can_be_cancelled() {
    let world = world_with_project();
    let server = Server::start(&world);
    // jmp $
    let endless = import_code(&server, &world, "x86:LE:64:default", "ebfe");
    let args = json!({"program": endless.name, "function": "0x1000", "max_steps": 1_000_000_000});
    let call = begin(&server, "emulate_function", args);
    await_progress(&server, "Emulating");
    assert_has(&server.program("sample").c("leaf"), "counter");
    cancel(&server, call);
    // An edit waits for every reader, so this shows that the run has ended.
    endless.ok("set_comment", json!({"address": "0x1000", "comment": "endless"}));
}

#[test]
fn bad_arguments_are_refused() {
    for (arguments, kind, saying) in [
        (json!(["text"]), "bad_argument", "item 0 is no number"),
        (json!([1, {"hex": "abc"}]), "bad_argument", "item 1 needs pairs"),
        (json!([{"string": "long", "size": 2}]), "bad_argument", "more than its `size`"),
        (json!([{"size": 65537}]), "bad_argument", "from 1 to 65536"),
        (json!(["0x10000000000000000"]), "bad_argument", "does not fit"),
        (json!(vec![0; 33]), "bad_argument", "at most 32"),
        (json!([{"number": 1, "size": 2}]), "bad_argument", "item 0 must be"),
        (json!([{"text": "a"}]), "bad_argument", "item 0 must be"),
        (json!([[1]]), "bad_argument", "item 0 must be"),
        (json!(1), "invalid_arguments", "must be a list"),
    ] {
        let args = json!({"function": "divide", "arguments": arguments});
        program().fails("emulate_function", args, kind).saying(saying);
    }
    let filled = json!({"number": "6", "string": "", "hex": "", "size": 0});
    assert_eq!(returned("divide", json!([filled, 2])), 3);
}

#[test]
fn hidden_strings_are_found_with_their_decoder_and_no_others() {
    let found = program().ok("recover_strings", json!({}));
    let native = &built().printed[4..];
    let described = |row: &Value| fields(row, ["value", "kind", "function", "decoder"]);
    let decoded = |value| json!([value, "decoded", "decoding", "unmask"]);
    let mut expected = vec![json!([native[0], "stack", "on_stack", null])];
    expected.extend(native[1..4].iter().map(decoded));
    expected.push(json!([native[4], "decoded", "stalling", "slowly"]));
    let strings = rows(&found["strings"]).iter().filter(|row| row["function"] != "main");
    let mut strings = Vec::from_iter(strings.map(described));
    [&mut strings, &mut expected].iter_mut().for_each(|rows| rows.sort_by_key(Value::to_string));
    assert_eq!(strings, expected);

    let page = program().ok("recover_strings", json!({"function": "unmask", "limit": 2}));
    assert_eq!(fields(&page, ["total", "returned", "next_offset"]), json!([3, 2, 2]));
    let call = program().ok("list_xrefs_from", json!({"target": page["strings"][0]["address"]}));
    let decoder = program().ok("list_functions", json!({"pattern": "^unmask$"}));
    assert_eq!(call["results"][0]["xrefs"][0]["to_address"], decoder["functions"][0]["address"]);
    let none = program().ok("recover_strings", json!({"function": "not_hidden"}));
    assert_eq!(fields(&none, ["total", "warnings"]), json!([0, null]));
    for function in ["sprawl", "stalling"] {
        assert_has(warning(&found, "emulation_incomplete").unwrap(), function);
    }
}

/// A program of one function, at 0x1000.
fn import_code<'a>(server: &'a Server, world: &World, processor: &str, code: &str) -> Program<'a> {
    let file = format!("ws/code-{}.bin", processor.replace(':', "-"));
    let file = world.write(&file, hex::decode(code.replace(' ', "")).unwrap());
    let args = json!({"binary_path": file, "processor": processor, "base_address": "0x1000"});
    let program = server.program(text(&server.ok("analyze_binary", args)["program"]));
    program.attempt(json!({"kind": "create_function", "address": "0x1000"}));
    program
}

/// Runs machine code on a buffer, and returns what that then holds.
fn on_buffer(processor: &str, code: &str, buffer: &str) -> Value {
    let program = import_code(lab(), &lab().world, processor, code);
    let args = json!({"function": "0x1000", "arguments": [{"hex": buffer}]});
    let mut result = program.ok("emulate_function", args);
    assert_eq!(result["stopped"], Value::Null);
    result["arguments"][0]["hex"].take()
}

#[test]
fn faults_in_the_p_code_of_aarch64_are_mended() {
    // ldpsw x1,x2,[x0]; add x1,x1,x2; ldr q0,[x0]; cnt v0.8b,v0.8b; addv b0,v0.16b;
    // fmov x2,d0; stp x1,x2,[x0]; ret
    let code = "01084069 2100028b 0000c03d 0058200e 00b8314e 0200669e 010800a9 c0035fd6";
    let after = on_buffer("AARCH64:LE:64:v8A", code, "feffffff01000000ffffffffffffffff");
    assert_eq!(after, "ffffffffffffffff2000000000000000");
}

#[test]
fn thumb_has_its_conditional_blocks_and_signed_division() {
    // ldrd r1,r2,[r0]; sdiv r1,r1,r2; cmp r1,#0; itte ge; movge r2,#1; addge r1,#9; movlt r2,#2;
    // strd r1,r2,[r0]; bx lr
    let code = "d0e9 0012 91fb f2f1 0029 a6bf 0122 0931 0222 c0e9 0012 7047";
    assert_eq!(on_buffer("ARM:LE:32:Cortex", code, "faffffff03000000"), "feffffff02000000");
}

#[test]
fn another_processor_is_refused() {
    let program = import_code(lab(), &lab().world, "8051:BE:16:default", "22");
    program.fails("recover_strings", json!({}), "bad_argument").saying("cannot be emulated");
}

#[test]
fn a_policy_that_denies_compute_or_read_denies_emulation() {
    let calls = [
        ("emulate_function", json!({"program": "p", "function": "f"})),
        ("recover_strings", json!({"program": "p"})),
    ];
    for (rule, kind, is_listed) in [
        ("effect = 'compute'", "denied", false),
        ("effect = 'read'\nprogram = 'p'", "denied", true),
        ("effect = 'compute'\nprogram = 'p'", "denied", true),
        // This one is allowed, and then finds no Ghidra.
        ("effect = 'compute'\nprogram = 'another'", "error", true),
    ] {
        let world = World::without_ghidra();
        let policy = format!("version = 1\nextends = 'default'\n[[deny]]\nname = 'no'\n{rule}\n");
        let policy = world.write("no.toml", policy);
        let client = world.serve(&["--hide-denied", "--policy", policy.to_str().unwrap()]);
        for (tool, args) in &calls {
            assert_eq!(client.tools().iter().any(|listed| listed["name"] == *tool), is_listed);
            client.call(tool, args.clone()).fails(kind);
        }
    }
}
