//! Searching memory, instructions and code.

use serde_json::{Value, json};

use super::lab::{assert_has, at, column, fields, lab, rows, warning};

#[test]
fn text_is_found_in_each_encoding_and_overlapping() {
    let sample = lab().shared("sample");
    let hits = |args: Value| sample.ok("search_memory", args)["hits"].take();
    let repeats = [0, 2, 4].map(|offset| at("repeated", offset));
    assert_eq!(column(&hits(json!({"text": "ABAB"})), "address"), json!(repeats));
    assert_eq!(hits(json!({"text": "abab"})), json!([]));
    let wide = fields(&hits(json!({"text": "Wide greeting"}))[0], ["block", "encoding"]);
    assert_eq!(wide, json!([".rodata", "utf16le"]));

    let cut = sample.ok("search_memory", json!({"text": "ABAB", "limit": 1}));
    assert_eq!(fields(&cut, ["count", "truncated"]), json!([1, true]));
    for limit in [3, 0] {
        let all = sample.ok("search_memory", json!({"text": "ABAB", "limit": limit}));
        assert_eq!(fields(&all, ["count", "truncated"]), json!([3, false]));
    }
}

#[test]
fn hex_is_read_as_it_was_meant_or_refused() {
    let sample = lab().shared("sample");
    for hex in ["cafebabe", "CA FE:ba-be", "0xca, 0xfe, 0xba", r"\xca\xfe\xba", "ca ?? ba be"] {
        let found = sample.ok("search_memory", json!({"hex": hex}));
        assert_eq!(column(&found["hits"], "address"), json!([at("signature", 0)]), "{hex}");
    }
    let in_code = sample.ok("search_memory", json!({"hex": "efbeadde"}));
    assert_eq!(in_code["hits"][0]["in_function"], "magic");
    for args in [json!({"hex": "caf"}), json!({"hex": "ca zz"}), json!({"hex": "??"}), json!({})] {
        sample.fails("search_memory", args, "bad_argument");
    }
    sample.fails("search_memory", json!({"hex": "ca", "text": "a"}), "bad_argument");
}

#[test]
fn a_constant_is_found_by_its_signed_or_unsigned_reading() {
    let sample = lab().shared("sample");
    let hit = json!({"address": at("magic", 0), "function": "magic",
                     "instruction": "XOR EDI,0xdeadbeef", "operand": 1, "value": "0xdeadbeef"});
    for value in [json!("0xDEAD_BEEF"), json!(0xdead_beef_u32), json!(-0x2152_4111)] {
        let found = sample.ok("search_constants", json!({"value": value}));
        assert_eq!(found["results"][0]["hits"], json!([hit]), "{value}");
    }
    let found = sample.ok("search_constants", json!({"min": "0x1330", "max": 0x1340}));
    assert_eq!(found["query"], "constant in [0x1330, 0x1340]");
    assert_eq!(column(&found["results"][0]["hits"], "address"), json!([at("magic", 6)]));

    let refused = [
        json!({}),
        json!({"min": 1}),
        json!({"min": 2, "max": 1}),
        json!({"value": 1, "min": 1, "max": 1}),
        json!({"value": "0xg"}),
        json!({"value": "010"}),
    ];
    for args in refused {
        sample.fails("search_constants", args, "bad_argument");
    }
}

#[test]
fn instructions_are_found_within_a_range_and_paged() {
    let sample = lab().shared("sample");
    let calls = |offset: u64| {
        let args = json!({"mnemonic": "call", "start": "diamond", "end": at("diamond", 0xe),
                          "limit": 1, "offset": offset});
        let list = sample.ok("search_instructions", args)["results"][0].take();
        json!([list["total"], list["truncated"], column(&list["hits"], "address")])
    };
    assert_eq!(calls(0), json!([2, true, [at("diamond", 5)]]));
    assert_eq!(calls(1), json!([2, false, [at("diamond", 0xe)]]));

    let found = sample.ok("search_instructions", json!({"pattern": "^mov eax,0x2a$"}));
    assert_eq!(column(&found["results"][0]["hits"], "function"), json!(["answer"]));
    let backwards = json!({"mnemonic": "ret", "start": "main", "end": "leaf"});
    sample.fails("search_instructions", backwards, "bad_argument");
    sample.fails("search_instructions", json!({"mnemonic": "ret", "end": "nothing"}), "not_found");
    sample.fails("search_instructions", json!({"mnemonic": "ret", "pattern": "r"}), "bad_argument");
}

#[test]
fn paging_reaches_past_five_thousand() {
    let args = json!({"pattern": ".", "start": "long_function", "offset": 5000, "limit": 1});
    let found = lab().shared("large").ok("search_instructions", args);
    let hit = &found["results"][0]["hits"][0];
    assert_eq!(fields(hit, ["function", "instruction"]), json!(["long_function", "RET"]));
}

#[test]
fn a_literal_search_points_at_the_line_that_decompiling_shows() {
    let sample = lab().shared("sample");
    let found = sample.ok("search_code", json!({"query": "0XDEADBEEF", "context": 1}));
    let [hit] = rows(&found["matches"]) else { panic!("{found:#}") };
    let c = sample.c("magic");
    let lines: Vec<_> = c.lines().collect();
    let line = lines.iter().position(|line| line.contains("0xdeadbeef")).unwrap();
    assert_eq!(
        *hit,
        json!({"function": "magic", "address": at("magic", 0), "score": null,
               "line_number": line + 1, "line": lines[line].trim(), "match_count": 1,
               "snippet": lines[line - 1..=line + 1].join("\n")})
    );
    sample.ok("search_code", json!({"query": "0xdeadbeef", "context": i64::MAX}));
    sample.fails("search_code", json!({"query": ""}), "bad_argument");
}

#[test]
fn a_literal_search_says_how_many_matches_its_limit_left_out() {
    let sample = lab().shared("sample");
    let cut = sample.ok("search_code", json!({"query": r"chain_.\(", "limit": 1}));
    assert_has(warning(&cut, "more_matches").unwrap(), "3 more");
    let all = sample.ok("search_code", json!({"query": r"chain_.\(", "limit": 0}));
    assert_eq!(
        column(&all["matches"], "function"),
        json!(["chain_c", "chain_b", "chain_a", "main"])
    );
    assert_eq!(warning(&all, "more_matches"), None);
}

#[test]
fn a_semantic_search_ranks_by_the_words_in_names() {
    let args = json!({"query": "where is the checksum computed", "mode": "semantic"});
    let found = lab().shared("sample").ok("search_code", args);
    assert_eq!(column(&found["matches"], "function"), json!(["crc32_checksum", "main"]));
    assert_eq!(found["backend"], "tfidf");
}

#[test]
fn the_corpus_follows_a_rename_and_is_kept_until_a_refresh_or_a_clearing() {
    let program = lab().own("crackme", "corpus");
    let search = |refresh: bool| {
        let found = program.ok("search_code", json!({"query": "verify", "refresh": refresh}));
        fields(&found, ["from_cache", "returned"])
    };
    let cleared = || program.ok("clear_code_cache", json!({}))["cleared"].take();
    assert_eq!([search(false), search(false)], [json!([false, 0]), json!([true, 0])]);
    program.rename("check_password", "verify");
    assert_eq!([search(false), search(true)], [json!([true, 2]), json!([false, 2])]);
    assert_eq!([cleared(), cleared()], [true, false]);
    assert_eq!(search(false), json!([false, 2]));
    assert_eq!(lab().program("absent").ok("clear_code_cache", json!({}))["cleared"], false);
}

#[test]
fn a_search_of_several_programs_goes_on_after_one_that_fails() {
    let programs = ["absent", &lab().shared("impl.dll").name, &lab().shared("sample").name];
    let found =
        lab().ok("search_code_project", json!({"query": "0x600df00d", "programs": programs}));
    assert_eq!(fields(&found, ["programs_searched", "total_matches"]), json!([2, 1]));
    assert_eq!(column(&found["failures"], "program"), json!(["absent"]));

    let found = lab().ok("search_constants", json!({"value": "0x600df00d", "program": programs}));
    assert_eq!(column(&found["results"], "total"), json!([1, 0]));
    let found =
        lab().ok("list_symbols_project", json!({"pattern": "^puts$", "programs": programs}));
    assert_eq!(column(&found["results"], "total"), json!([0, 1]));
    lab().program("absent").fails("search_constants", json!({"value": 1}), "not_found");
}

#[test]
fn a_search_of_many_programs_that_is_cut_keeps_the_last_ones_hit() {
    let world = super::lab::world_with_project();
    let policy =
        world.write("short.toml", "version = 1\ndefault = 'allow'\noutput.max_chars = 2000");
    let server = super::lab::Server::of(world.serve(&["--policy", policy.to_str().unwrap()]));
    for nth in 0..6 {
        server.ok("analyze_binary", crate::engine::repair::tiny(&world, &format!("{nth:a>200}")));
    }
    for (tool, args) in [
        ("search_code_project", json!({"query": "diamond"})),
        ("search_constants", json!({"program": "*", "value": 42})),
    ] {
        let found = server.ok(tool, args);
        assert!(rows(&column(&found["results"], "program")).contains(&json!("sample")), "{found}");
    }
}
