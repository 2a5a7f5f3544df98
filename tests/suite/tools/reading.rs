//! Listings, code and bytes.

use serde_json::{Value, json};

use super::lab::{assert_has, at, column, fields, lab, rows, symbol, text, warning};

#[test]
fn functions_have_the_addresses_and_sizes_that_nm_gives() {
    let listed = lab().shared("sample").ok("list_functions", json!({"pattern": "^CHAIN_"}));
    assert_eq!(column(&listed["functions"], "name"), json!(["chain_c", "chain_b", "chain_a"]));
    for function in rows(&listed["functions"]) {
        let (address, size) = symbol("sample", text(&function["name"]));
        assert_eq!(fields(function, ["address", "size"]), json!([format!("{address:08x}"), size]));
    }
}

#[test]
fn thunks_and_externals_are_listed_only_when_asked_for() {
    let sample = lab().shared("sample");
    let kinds = |thunks: bool, external: bool| {
        let args =
            json!({"pattern": "^puts$", "include_thunks": thunks, "include_external": external});
        let listed = sample.ok("list_functions", args);
        let mut kinds = rows(&column(&listed["functions"], "is_external")).to_vec();
        kinds.dedup();
        Value::from(kinds)
    };
    assert_eq!(kinds(false, false), json!([]));
    assert_eq!(kinds(true, false), json!([false]));
    assert_eq!(kinds(true, true), json!([false, true]));
}

#[test]
fn pages_fit_together_and_odd_bounds_are_harmless() {
    let sample = lab().shared("sample");
    let page = |limit: i64, offset: i64| {
        let args = json!({"pattern": "^chain_", "limit": limit, "offset": offset});
        let listed = sample.ok("list_functions", args);
        assert_eq!(listed["returned"], rows(&listed["functions"]).len());
        assert_eq!(listed["total"], 3);
        assert_eq!(listed["next_offset"], json!((limit == 2).then_some(2)));
        column(&listed["functions"], "name")
    };
    assert_eq!(page(2, -5), json!(["chain_c", "chain_b"]));
    assert_eq!(page(i64::MAX, 2), json!(["chain_a"]));
    assert_eq!(page(i64::MAX, i64::MAX), json!([]));
    assert_eq!(page(0, 1), json!(["chain_b", "chain_a"]));
}

#[test]
fn the_literal_filter_counts_only_without_a_pattern() {
    let sample = lab().shared("sample");
    let total = |args: Value| sample.ok("list_functions", args)["total"].take();
    assert_eq!(total(json!({"name_contains": "CHAIN_"})), 3);
    assert_eq!(total(json!({"name_contains": "chain.", "pattern": ""})), 0);
    assert_eq!(total(json!({"name_contains": "chain_", "pattern": "^leaf$"})), 1);
}

#[test]
fn a_malformed_pattern_is_refused_by_every_tool_that_takes_one() {
    let sample = lab().shared("sample");
    let listings = ["list_functions", "list_strings", "list_symbols", "list_types"];
    for tool in listings.into_iter().chain(["list_analysis_options", "search_instructions"]) {
        sample.fails(tool, json!({"pattern": "a("}), "bad_argument").saying("invalid regex `a(`");
    }
    lab().fails("list_symbols_project", json!({"pattern": "a("}), "bad_argument");
    sample.fails("search_code", json!({"query": "a(?=b)"}), "bad_argument").saying("look-around");
    sample.fails("list_strings", json!({"pattern": "(.{999}){999}"}), "bad_argument");
    assert_eq!(sample.ok("list_strings", json!({"pattern": "(.*.*)*!$"}))["total"], 0);
}

#[test]
fn strings_are_decoded_and_filtered() {
    let sample = lab().shared("sample");
    let found = |args: Value| sample.ok("list_strings", args)["strings"].take();
    let banner = "Sample program, version 1.0";
    assert_eq!(
        found(json!({"contains": "VERSION 1.0"})),
        json!([{"address": at("banner", 0), "length": banner.len(), "value": banner}])
    );
    assert_eq!(column(&found(json!({"pattern": "greeting"})), "value"), json!(["Wide greeting"]));
    assert_eq!(found(json!({"contains": "version", "min_length": banner.len() + 1})), json!([]));
}

#[test]
fn symbols_come_by_kind() {
    let sample = lab().shared("sample");
    let imports = column(&sample.ok("list_symbols", json!({}))["symbols"], "name");
    for name in ["puts", "printf", "malloc", "free", "strlen", "strcpy"] {
        assert!(rows(&imports).contains(&json!(name)), "{imports}");
    }
    for (kind, name) in [("data", "counter"), ("label", "scratch"), ("function", "leaf")] {
        let found =
            sample.ok("list_symbols", json!({"kind": kind, "pattern": format!("^{name}$")}));
        assert_eq!(column(&found["symbols"], "address"), json!([at(name, 0)]), "{kind}");
    }
    let exports = lab().shared("impl.dll");
    let exports = exports.ok("list_symbols", json!({"kind": "export", "pattern": "^vault"}));
    assert_eq!(exports["total"], 3);
}

#[test]
fn an_address_inside_a_function_finds_it() {
    let sample = lab().shared("sample");
    let found = sample.ok("get_function_at", json!({"address": format!("0x{}", at("magic", 6))}));
    assert_eq!(
        fields(&found, ["name", "address", "queried_address", "is_entry_point"]),
        json!(["magic", at("magic", 0), at("magic", 6), false])
    );
    let named = sample.ok("get_function_at", json!({"address": "magic"}));
    assert_eq!(fields(&named, ["name", "address"]), json!(["magic", at("magic", 0)]));
    sample.fails("get_function_at", json!({"address": "magik"}), "bad_argument").saying("`magic`");
    sample.fails("get_function_at", json!({"address": "banner"}), "not_found");
    sample.fails("get_function_at", json!({"address": at("banner", 0)}), "not_found");
}

#[test]
fn a_function_is_decompiled_by_any_of_its_spellings() {
    let sample = lab().shared("sample");
    let c = sample.c("magic");
    assert_has(&c, "^ 0xdeadbeef) + 0x1337");
    for spelling in
        ["MAGIC".to_owned(), at("magic", 0), format!("{:#x}", symbol("sample", "magic").0)]
    {
        assert_eq!(sample.c(&spelling), c);
    }
    sample.fails("decompile_function", json!({"function": at("magic", 6)}), "not_found");
}

#[test]
fn a_list_of_functions_gives_a_row_for_each_in_order() {
    let targets = json!(["answer", "nothing", "answer"]);
    let batch = lab().shared("sample").ok("decompile_function", json!({"function": targets}));
    assert_eq!(fields(&batch, ["total", "succeeded", "failed"]), json!([3, 2, 1]));
    assert_eq!(column(&batch["results"], "target"), targets);
    assert_eq!(column(&batch["results"], "error_kind"), json!([null, "not_found", null]));
    assert_has(text(&batch["results"][2]["c"]), "return 0x2a;");
}

#[test]
fn a_function_too_long_for_one_answer_is_read_on_from_a_line() {
    let large = lab().shared("large");
    let (mut stores, mut start_line, mut answers) = (0, 1, 0);
    loop {
        let args = json!({"function": "long_function", "start_line": start_line});
        let part = large.ok("decompile_function", args);
        assert!(part.to_string().len() < 50_000);
        stores += text(&part["c"]).lines().filter(|line| line.contains(" = ")).count();
        start_line += text(&part["c"]).lines().count();
        answers += 1;
        let Some(warnings) = part.get("warnings") else { break };
        assert_has(&warnings.to_string(), "start_line");
    }
    assert!(answers > 1);
    assert_eq!(stores, 5000);
    let beyond = json!({"function": "bottom", "start_line": 99});
    large.fails("decompile_function", beyond, "bad_argument").saying("lines");
}

#[test]
fn functions_that_share_a_name_are_told_apart() {
    let classes = lab().shared("classes");
    let address = |mangled| format!("{:08x}", symbol("classes", mangled).0);
    let (a, b) = (address("_ZN1A4readEv"), address("_ZN1B4readEv"));
    let listed = classes.ok("list_functions", json!({"pattern": "^read$"}));
    assert_eq!(column(&listed["functions"], "namespace"), json!(["A", "B"]));
    assert_eq!(column(&listed["functions"], "address"), json!([a, b]));
    assert_eq!(classes.ok("list_functions", json!({"pattern": "B::read"}))["total"], 1);
    let found = classes.ok("search_code", json!({"query": "0xaaa|0xbbb"}));
    assert_eq!(column(&found["matches"], "function"), json!(["A::read", "B::read"]));

    assert_has(&classes.c("B::read"), "0xbbb");
    assert_has(&classes.c("outer::inner::nested"), "0xccc");
    for _cached in [false, true] {
        let first = classes.ok("decompile_function", json!({"function": "read"}));
        assert_has(warning(&first, "ambiguous_name").unwrap(), &format!("`B::read` at {b}"));
    }
    let rename = json!({"target": "read", "new_name": "x"});
    classes.fails("rename_function", rename, "bad_argument").saying(&a).saying(&b);
}

#[test]
fn disassembly_is_what_objdump_shows() {
    let sample = lab().shared("sample");
    let whole = sample.ok("disassemble", json!({"target": "answer", "include_bytes": true}));
    let (first, second) = (at("answer", 0), at("answer", 5));
    let lines = format!("{first:12}{:24}MOV EAX,0x2a\n{second:12}{:24}RET\n", "b82a000000", "c3");
    assert_eq!(
        fields(&whole, ["scope", "truncated", "listing"]),
        json!(["function", false, lines])
    );

    let onward = sample.ok("disassemble", json!({"target": at("leaf", 0), "count": 1_000_000}));
    let summary = fields(&onward, ["scope", "instruction_count", "truncated"]);
    assert_eq!(summary, json!(["address", 200, true]));
    sample.fails("disassemble", json!({"target": "nothing"}), "not_found");
}

#[test]
fn bytes_are_read_singly_and_in_batches() {
    let sample = lab().shared("sample");
    assert_eq!(
        sample.ok("read_bytes", json!({"address": "signature", "size": 8})),
        json!({"program": "sample", "address": at("signature", 0), "requested_size": 8, "size": 8,
               "hex": "cafebabe00118899", "ascii": "........"})
    );
    let args =
        json!({"address": ["banner", "banner", "nothing", "counter"], "size": [6, 4097, 1, 4]});
    let batch = sample.ok("read_bytes", args);
    assert_eq!(column(&batch["results"], "hex"), json!(["53616d706c65", null, null, "07000000"]));
    let kinds = column(&batch["results"], "error_kind");
    assert_eq!(kinds, json!([null, "bad_argument", "not_found", null]));

    let refused = |args: Value| sample.fails("read_bytes", args, "bad_argument");
    refused(json!({"address": "banner", "size": 4097})).saying("cap");
    refused(json!({"address": "banner", "size": -1}));
    refused(json!({"address": "banner", "size": [1]}));
    refused(json!({"address": ["banner", "counter"], "size": [1]}));
    sample.fails("read_bytes", json!({"address": "0x10000000"}), "not_found");
}

#[test]
fn an_unknown_program_is_named_briefly_and_never_guessed_at() {
    lab().shared("sample");
    for name in ["sampl", "SAMPLE", "sam*", "../sample", &"x".repeat(5000)] {
        let refusal = lab().program(name).fails("get_program_info", json!({}), "not_found");
        assert!(refusal.saying("list_programs").message.len() < 300);
    }
}
