//! Raw images, edits to code and memory, and expressions.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::lab::{assert_has, at, column, fields, lab, rows, symbol, text, warning};

pub(super) const CORTEX: &str = "ARM:LE:32:Cortex";

/// Linked at 0x08000000: a reset handler that writes to a UART, and a function that nothing calls.
pub(super) fn flash_image() -> Vec<u8> {
    let vectors = [0x1000, 0x2000, 0x0041, 0x0800];
    let reset = [0x4802, 0xf000, 0xf805, 0xe7fe, 0xbf00, 0xbf00, 0x0070, 0x0800];
    let write = [0x4a03, 0x7801, 0xb111, 0x6011, 0x3001, 0xe7fa, 0x4770, 0xbf00, 0x4000, 0x4000];
    let add_42 = [0x302a, 0x4770, 0, 0, 0, 0];
    let halfwords = [&vectors[..], &[0; 28], &reset, &write, &add_42].concat();
    halfwords.into_iter().flat_map(u16::to_le_bytes).chain(*b"firmware ready\0\0").collect()
}

#[test]
fn a_raw_cortex_m_image_goes_from_import_to_readable_c() {
    let file = lab().world.write("ws/flash.bin", flash_image());
    let mut args = json!({"binary_path": file, "processor": "cortex"});
    lab().fails("analyze_binary", args.clone(), "bad_argument").saying(CORTEX);
    args["processor"] = json!(CORTEX);
    let misplaced = lab().ok("analyze_binary", args.clone());
    assert_has(warning(&misplaced, "wrong_base_address").unwrap(), "0x08000000");

    args["base_address"] = json!("0x08000000");
    lab().fails("analyze_binary", args.clone(), "bad_argument").saying("another `name`");
    args["name"] = json!("a/b");
    lab().fails("analyze_binary", args.clone(), "bad_argument").saying("`a_b`");
    args["name"] = json!("flash");
    assert_eq!(lab().ok("analyze_binary", args.clone())["info"]["image_base"], "08000000");
    assert_eq!(lab().ok("analyze_binary", args)["already_analyzed"], true);

    let flash = lab().program("flash");
    flash.edit(json!([
        {"kind": "add_memory_block", "name": "uart", "address": "0x40004000", "size": "0x40004400-$here", "volatile": true},
        {"kind": "apply_type", "address": "0x40004000", "type": "uint32_t"},
        {"kind": "rename_data", "address": "0x40004000", "new_name": "UART_DATA"},
        {"kind": "rename_function", "target": "Reset_Handler+0x10", "new_name": "write"},
        {"kind": "set_prototype", "target": "write", "prototype": "void write(char *text)"},
        {"kind": "set_namespace", "target": "write", "namespace": "uart"},
        {"kind": "set_function_attributes", "target": "Reset_Handler", "no_return": true},
        {"kind": "clear_code", "address": "0x08000064", "size": 4},
        {"kind": "create_function", "address": "0x08000065", "name": "add_42"},
    ]));
    assert_has(&flash.c("add_42"), "+ 0x2a;");
    assert_has(&flash.c("Reset_Handler"), "uart::write(\"firmware ready\")");
    assert_has(&flash.c("uart::write"), "UART_DATA");
}

#[test]
fn code_is_patched_cleared_made_again_and_moved() {
    let program = lab().own("sample", "patched");
    program.edit(json!([{"kind": "patch_bytes", "address": "answer+1", "hex": "2b"}]));
    assert_has(&program.c("answer"), "return 0x2b;");
    let exported =
        program.ok("export_program", json!({"path": "patched.out", "format": "patched"}));
    let [old, new] = ["patched", text(&exported["path"])]
        .map(|file| std::fs::read(lab().world.workspace.join(file)).unwrap());
    assert_eq!(old.len(), new.len());
    assert_eq!(Vec::from_iter(old.into_iter().zip(new).filter(|(a, b)| a != b)), [(0x2a, 0x2b)]);

    program.edit(json!([{"kind": "clear_code", "address": "answer"}]));
    program.fails("decompile_function", json!({"function": at("answer", 0)}), "not_found");
    program.edit(json!([
        {"kind": "disassemble", "address": at("answer", 0), "end": "$here+5"},
        {"kind": "create_function", "address": at("answer", 0), "name": "again"},
        {"kind": "set_image_base", "address": "0x10400000"},
    ]));
    let moved = program.ok("decompile_function", json!({"function": "again"}));
    assert_eq!(moved["address"], format!("{:08x}", symbol("sample", "answer").0 + 0x1000_0000));

    program.edit(json!([{"kind": "add_memory_block", "name": "ram", "address": "0x20000000", "size": 1 << 20}]));
    let patch = |bytes: usize| json!({"kind": "patch_bytes", "address": "0x20000000", "hex": "00".repeat(bytes)});
    let sizes = program.ok("apply_edits", json!({"edits": [patch(65_536), patch(65_537)]}));
    assert_eq!(column(&sizes["results"], "error_kind"), json!(["not_found", "bad_argument"]));

    let refused = program.ok(
        "apply_edits",
        json!({"edits": [
            {"kind": "create_function", "address": "again"},
            {"kind": "create_function", "address": "leaf+1", "thumb": true},
            {"kind": "patch_bytes", "address": "leaf", "hex": "9"},
            {"kind": "add_memory_block", "name": "over", "address": "leaf", "size": 4},
            {"kind": "set_function_attributes", "target": "leaf", "calling_convention": "__nocall"},
        ]}),
    );
    for (row, saying) in rows(&refused["results"]).iter().zip([
        "already starts",
        "no Thumb",
        "pairs of hex",
        "overlap",
        "__stdcall",
    ]) {
        assert_has(text(&row["error"]), saying);
    }
}

#[test]
fn a_batch_can_be_all_or_nothing_or_only_rehearsed() {
    let program = lab().own("sample", "atomic");
    let rename =
        |target: &str| json!({"kind": "rename_function", "target": target, "new_name": "new"});
    let spoiled = program
        .ok("apply_edits", json!({"edits": [rename("leaf"), rename("nothing")], "atomic": true}));
    assert_eq!(column(&spoiled["results"], "error_kind"), json!(["cancelled", "not_found"]));
    let rehearsed = program.ok("apply_edits", json!({"edits": [rename("leaf")], "dry_run": true}));
    assert!(rehearsed["applied"] == 1 && warning(&rehearsed, "dry_run").is_some());
    program.rename("left", "west");
    assert_has(&program.c("west"), "leaf(");
    program.ok("apply_edits", json!({"edits": [rename("leaf")], "atomic": true}));
    assert_has(&program.c("west"), "new(");
}

fn read(addresses: Value, size: Value) -> Value {
    lab().shared("sample").ok("read_bytes", json!({"address": addresses, "size": size}))["results"]
        .take()
}

#[test]
fn an_address_may_be_a_sum_and_a_bad_one_is_pointed_at() {
    let sums = json!(["banner+7", format!("0x{}+4*2-1", at("banner", 0)), "(banner+15)-(1<<3)"]);
    assert_eq!(column(&read(sums, json!(7)), "ascii"), json!(["program", "program", "program"]));
    assert_eq!(read(json!(["banner"]), json!("banner+6-$here"))[0]["ascii"], "Sample");
    let function = lab().shared("sample").ok("get_function_at", json!({"address": "main+0x10"}));
    assert_eq!(fields(&function, ["name", "queried_address"]), json!(["main", at("main", 16)]));

    for (bad, saying) in [
        ("banner+nothing", "column 8: `nothing` is no address"),
        ("banner+(4", "column 8: this `(` is never closed"),
        ("banner+4/0", "column 9: division by zero"),
        ("banner+main", "can only be subtracted"),
        ("$here+1", "only for a size or an end"),
        ("banner-0x7fffffff", "no address in"),
    ] {
        assert_has(text(&read(json!([bad]), json!(1))[0]["error"]), saying);
    }
    let padded = |length: usize| {
        format!("{}banner{}", "(".repeat(length / 2 - 3), ")".repeat(length / 2 - 3))
    };
    assert_eq!(
        column(
            &read(json!([padded(1000), padded(1000).replace("banner", "banner ")]), json!(1)),
            "ascii"
        ),
        json!(["S", null])
    );
}

#[test]
fn a_name_of_endless_namespaces_is_not_found() {
    assert_eq!(read(json!(["n::".repeat(300_000)]), json!(1))[0]["error_kind"], "not_found");
}

#[test]
fn a_fuzzed_expression_is_worked_out_or_refused_by_name() {
    let pieces = [
        "main",
        "0x10",
        "4",
        "00401000",
        "$here",
        "+",
        "-",
        "*",
        "/",
        "%",
        "&",
        "|",
        "~",
        "<<",
        ">>",
        "(",
        ")",
        "\"",
        " ",
        "é",
        ":",
        "99999999999999999999",
    ];
    let expression = proptest::collection::vec(proptest::sample::select(pieces.to_vec()), 1..8)
        .prop_map(|parts| parts.concat());
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() });
    let texts = proptest::collection::vec(expression, 100);
    for _ in 0..20 {
        for row in rows(&read(json!(texts.new_tree(&mut runner).unwrap().current()), json!(1))) {
            assert!(
                [json!(null), json!("bad_argument"), json!("not_found")]
                    .contains(&row["error_kind"]),
                "{row}"
            );
        }
    }
}
