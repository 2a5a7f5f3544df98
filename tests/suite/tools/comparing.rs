//! Matching, comparing and annotating two releases of `fixtures/src/server.c`.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::lab::{Program, Server, assert_has, column, fields, lab, rows, text, warning};
use crate::guard::ERAS;
use crate::support::{Client, World, stdout};

/// Analysed once. Each test that edits imports a copy.
struct Release {
    packed: PathBuf,
    symbols: HashMap<String, String>,
    name: &'static str,
}

static OLD: LazyLock<Release> = LazyLock::new(|| Release::new("server-1", &["-O1"], true));
static NEW: LazyLock<Release> =
    LazyLock::new(|| Release::new("server-2", &["-O1", "-DFIXED"], true));
static LIBRARY: LazyLock<Release> =
    LazyLock::new(|| Release::new("server-debug", &["-Os", "-gdwarf-4"], false));

impl Release {
    fn new(name: &'static str, flags: &[&str], is_stripped: bool) -> Self {
        let source = include_str!("../../fixtures/src/server.c");
        let file = lab().compile(name, source, &[flags, &["-no-pie", "-fno-builtin"]].concat());
        let listed = stdout(&Command::new("nm").arg(&file).output().unwrap());
        let symbol = |line: &str| {
            let (address, rest) = line.strip_prefix("00000000")?.split_once(' ')?;
            Some((rest.split_once(' ')?.1.to_owned(), address.to_owned()))
        };
        if is_stripped {
            lab().run(&format!("strip {name}"));
        }
        let packed = file.with_extension("gzf");
        lab().import(&file).ok("export_program", json!({"path": packed}));
        Self { packed, symbols: listed.lines().filter_map(symbol).collect(), name }
    }

    fn at(&self, symbol: &str) -> &str {
        &self.symbols[symbol]
    }

    fn shared(&self) -> Program<'static> {
        lab().program(self.name)
    }

    fn copy<'a>(&self, server: &'a Server, name: &str) -> Program<'a> {
        let args = json!({"binary_path": self.packed, "name": name, "force": true});
        server.program(text(&server.ok("analyze_binary", args)["program"]))
    }
}

/// The name that the C gives the variable in the first group of `pattern`.
fn variable(program: &Program, function: &str, pattern: &str) -> String {
    let c = program.c(function);
    let found = regex::Regex::new(pattern).unwrap().captures(&c);
    found.unwrap_or_else(|| panic!("no {pattern} in {c}"))[1].to_owned()
}

fn only_call(program: &Program, callee: &str) -> Value {
    let uses = program.ok("list_xrefs_to", json!({"target": callee}));
    let mut uses = rows(&uses["results"][0]["xrefs"]).iter();
    uses.find(|it| it["from_function"].is_string()).unwrap()["from_address"].clone()
}

/// What a person has found out about the old release.
fn annotate(old: &Program) {
    let (handle, checksum) = (OLD.at("handle"), OLD.at("checksum"));
    let buffer = variable(old, handle, r"memcpy\((\w+),");
    let sum = variable(old, checksum, r"(\w+) = 0x1505;");
    let packet = "enum kind : unsigned char { HELLO = 7 };
        struct packet { enum kind kind; unsigned urgent : 1, hops : 5; unsigned length;
                        char *body; struct packet *next; };";
    old.edit(json!([
        {"kind": "define_type", "c": packet, "category": "/wire"},
        {"kind": "rename_function", "target": handle, "new_name": "net::handle"},
        {"kind": "rename_function", "target": checksum, "new_name": "checksum"},
        {"kind": "rename_function", "target": OLD.at("banner"), "new_name": "banner"},
        {"kind": "rename_variable", "function": handle, "variable": buffer, "new_name": "name"},
        {"kind": "set_variable_type", "function": handle, "variable": "name", "type": "char[64]"},
        {"kind": "rename_variable", "function": checksum, "variable": sum, "new_name": "sum"},
        {"kind": "set_prototype", "target": handle, "prototype": "int handle(packet *packet)"},
        {"kind": "rename_data", "address": OLD.at("served"), "new_name": "served"},
        {"kind": "apply_type", "address": OLD.at("served"), "type": "uint"},
        {"kind": "set_comment", "address": handle, "comment": "greets", "comment_type": "plate"},
        {"kind": "set_comment", "address": only_call(old, checksum), "comment": "last step"},
    ]));
}

fn changed_lines(diff: &Value) -> Vec<&str> {
    text(&diff["diff"]).lines().filter(|line| line.starts_with(['-', '+'])).collect()
}

#[test]
fn stripped_functions_are_matched_across_releases_and_compiler_flags() {
    for old in [&OLD, &LIBRARY] {
        let found = old.shared().ok("match_functions", json!({"other": NEW.name}));
        let partner = |name: &str| {
            let mut matches = rows(&found["matches"]).iter();
            matches.find(|it| it["old"]["address"] == old.at(name)).map(|it| &it["new"]["address"])
        };
        for name in ["timeout", "log_plain", "log_quoted", "drop", "handle", "main"] {
            assert_eq!(partner(name), Some(&json!(NEW.at(name))), "{name}: {found:#}");
        }
        assert_eq!(partner("banner"), None);
    }
    let page = OLD.shared().ok("match_functions", json!({"other": NEW.name, "limit": 2}));
    assert_eq!(fields(&page, ["returned", "next_offset"]), json!([2, 2]));
}

#[test]
fn a_patch_is_understood_and_the_work_carried_over_in_three_short_answers() {
    let (old, new) = (OLD.copy(lab(), "job-1"), NEW.copy(lab(), "job-2"));
    annotate(&old);
    let carried = old.ok("transfer_annotations", json!({"other": new.name}));
    let listed = old.ok("diff_programs", json!({"other": new.name}));
    let first = &listed["changed"][0]["old"]["name"];
    let shown = old.ok("diff_functions", json!({"function": first, "other": new.name}));
    assert!(json!([carried, listed, shown]).to_string().len() < 8000);

    let changed = &listed["changed"];
    let addresses = ["handle", "drop", "timeout"].map(|name| NEW.at(name));
    assert_eq!(column(&column(changed, "new"), "address"), json!(addresses), "{listed:#}");
    let kinds = Vec::from_iter(rows(changed).iter().map(|row| text(&row["changes"][0])));
    assert_eq!(kinds, ["new_check", "changed_call", "changed_constant"]);
    assert!(rows(changed).iter().all(|row| row["similarity"].as_f64().unwrap() < 1.0));
    assert_eq!(column(&listed["added"], "address"), json!([NEW.at("tally")]));
    assert_eq!(column(&listed["removed"], "name"), json!(["banner"]));
    let lines = changed_lines(&shown);
    assert!(lines.len() <= 6, "{}", text(&shown["diff"]));
    assert!(
        lines.iter().any(|it| it.starts_with('+') && it.contains("length < 0x40")),
        "{lines:?}"
    );

    assert_eq!(carried["conflicts"], json!([]));
    let left = fields(&carried["skipped"][0], ["value", "reason"]);
    assert_eq!(
        (&carried["skipped_count"], left),
        (&json!(1), json!(["banner", "its function has no match"])),
        "{carried:#}"
    );
    assert_ne!(OLD.at("served"), NEW.at("served"));
    let c = new.c("net::handle");
    for part in
        ["int net::handle(packet *packet)", "greets", "char name [64]", "served = served", "HELLO"]
    {
        assert_has(&c, part);
    }
    assert_has(&new.c("checksum"), "sum = 0x1505");
    assert_eq!(new.described("/wire/packet"), old.described("/wire/packet"));
    let comments = new.ok("list_comments", json!({"pattern": "last step"}));
    assert_eq!(comments["comments"][0]["address"], only_call(&new, "checksum"));

    let again = old.ok("transfer_annotations", json!({"other": new.name}));
    assert_eq!(fields(&again, ["applied", "conflicts"]), json!([[], []]));
    assert_eq!(new.ok("undo", json!({}))["conflicts"], json!([]));
    assert_eq!(new.c(NEW.at("handle")), NEW.shared().c(NEW.at("handle")));
    assert_eq!(new.described("/wire/packet"), Value::Null);
}

#[test]
fn a_diff_of_functions_shows_the_change_and_not_what_has_moved() {
    let diff = |function: &str| {
        OLD.shared().ok("diff_functions", json!({"function": OLD.at(function), "other": NEW.name}))
    };
    assert_eq!(diff("main")["diff"], "");
    let [timeout, drop] = ["timeout", "drop"].map(diff);
    for (diff, now) in [(&timeout, "0x2d"), (&drop, NEW.at("log_quoted"))] {
        let lines = changed_lines(diff);
        assert!(lines.len() == 2 && lines[1].contains(now), "{lines:?}");
    }

    let mut args = json!({"function": OLD.at("banner"), "other": NEW.name});
    OLD.shared().fails("diff_functions", args.clone(), "not_found").saying("`other_function`");
    args["other_function"] = json!(NEW.at("tally"));
    assert_eq!(OLD.shared().ok("diff_functions", args.clone())["confidence"], Value::Null);
    args["other_function"] = json!("printf");
    OLD.shared().fails("diff_functions", args, "bad_argument").saying("imported");
}

#[test]
fn a_transfer_overwrites_nothing_and_a_dry_run_changes_nothing() {
    let (old, new) = (OLD.copy(lab(), "theirs-1"), NEW.copy(lab(), "theirs-2"));
    annotate(&old);
    let handle = NEW.at("handle");
    let buffer = variable(&new, handle, r"memcpy\((\w+),");
    new.edit(json!([
        {"kind": "define_type", "c": "enum kind : unsigned char { HI = 7 };", "category": "/wire"},
        {"kind": "rename_function", "target": handle, "new_name": "greet"},
        {"kind": "rename_data", "address": NEW.at("dropped"), "new_name": "checksum"},
        {"kind": "rename_variable", "function": handle, "variable": buffer, "new_name": "who"},
        {"kind": "set_prototype", "target": handle, "prototype": "int greet(char *raw)"},
        {"kind": "rename_data", "address": NEW.at("served"), "new_name": "visits"},
        {"kind": "set_comment", "address": handle, "comment": "mine", "comment_type": "plate"},
    ]));
    let before = new.c(handle);
    let tried = old.ok("transfer_annotations", json!({"other": new.name, "dry_run": true}));
    assert!(warning(&tried, "dry_run").is_some());
    assert_eq!(new.c(handle), before);

    let carried = old.ok("transfer_annotations", json!({"other": new.name}));
    assert_eq!(carried["applied"], tried["applied"]);
    let kinds = ["type", "name", "name", "label", "prototype", "variable", "comment"];
    assert_eq!(column(&carried["conflicts"], "kind"), json!(kinds), "{carried:#}");
    let c = new.c(handle);
    for part in ["int greet(char *raw)", "mine", "who [64]", "visits = ", "last step"] {
        assert_has(&c, part);
    }
    old.fails("transfer_annotations", json!({"other": old.name}), "bad_argument").saying("same");
}

#[test]
fn a_transfer_leaves_a_chosen_convention_and_applies_no_type_that_means_something_else() {
    let (old, new) = (OLD.copy(lab(), "chosen-1"), NEW.copy(lab(), "chosen-2"));
    let convention = |at: &str, name: &str| json!({"kind": "set_function_attributes", "target": at, "calling_convention": name});
    let buffer = variable(&old, OLD.at("handle"), r"memcpy\((\w+),");
    old.edit(json!([
        convention(OLD.at("checksum"), "MSABI"),
        convention(OLD.at("timeout"), "MSABI"),
        {"kind": "define_type", "c": "struct text { char bytes[64]; };"},
        {"kind": "set_variable_type", "function": OLD.at("handle"), "variable": buffer, "type": "text"},
    ]));
    new.edit(json!([
        convention(NEW.at("checksum"), "__stdcall"),
        {"kind": "define_type", "c": "struct text { char bytes[72]; };"},
    ]));
    let carried = old.ok("transfer_annotations", json!({"other": new.name}));
    let reasons = [
        "it is defined differently",
        "`other` has `__stdcall`",
        "`other` defines `text` differently",
    ];
    assert_eq!(column(&carried["conflicts"], "reason"), json!(reasons), "{carried:#}");
    assert_eq!(column(&carried["applied"], "other_address"), json!([NEW.at("timeout")]));
}

#[test]
fn a_yes_to_a_transfers_edits_covers_no_others() {
    let rules = "version = 1\ndefault = 'allow'\n[[ask]]\nname = 'names'\ntool = 'rename_function'";
    let policy = lab().world.write("asks-of-names.toml", rules);
    for (nth, era) in ERAS.into_iter().enumerate() {
        let [old, new] = [(&OLD, "asked"), (&NEW, "answered")]
            .map(|(release, name)| release.copy(lab(), &format!("{name}-{nth}")));
        old.rename(OLD.at("handle"), "shown");
        let (source, has_swapped) = (old.name.clone(), AtomicBool::new(false));
        let approver = move |_: &Value| {
            let decision = if has_swapped.swap(true, Ordering::SeqCst) { "deny" } else { "once" };
            lab().program(&source).rename(OLD.at("handle"), &format!("after_{decision}"));
            Some(json!({"action": "accept", "content": {"decision": decision}}))
        };
        let command = lab().world.command(&["serve", "--policy", policy.to_str().unwrap()]);
        let client = Client::start(command, era, Some(Arc::new(approver)));
        let args = json!({"program": old.name, "other": new.name});
        assert!(!client.call("transfer_annotations", args.clone()).is_ok());
        assert!(!new.has_function("after_once") && !new.has_function("shown"));

        let yes = |_: &Value| Some(json!({"action": "accept", "content": {"decision": "once"}}));
        let command = lab().world.command(&["serve", "--policy", policy.to_str().unwrap()]);
        old.rename(OLD.at("handle"), "kept");
        Client::start(command, era, Some(Arc::new(yes))).call("transfer_annotations", args).ok();
        assert!(new.has_function("kept"));
    }
}

#[test]
fn builds_for_different_processors_are_compared_with_a_warning() {
    let warned = |other: Program| {
        let found = OLD.shared().ok("match_functions", json!({"other": other.name}));
        warning(&found, "different_processors").map(str::to_owned)
    };
    assert_has(&warned(lab().shared("hello-aarch64")).unwrap(), "AARCH64");
    assert_eq!(warned(NEW.shared()), None);
}

#[test]
fn a_build_with_debug_information_names_a_stripped_one_with_other_flags() {
    let new = NEW.copy(lab(), "unnamed");
    let carried =
        LIBRARY.shared().ok("transfer_annotations", json!({"other": new.name, "limit": 0}));
    for name in ["timeout", "log_plain", "log_quoted", "drop", "handle"] {
        let found = new.ok("get_function_at", json!({"address": NEW.at(name)}));
        assert_eq!(found["name"], name, "{carried:#}");
    }
    assert_has(&new.c("handle"), "packet->length");
    let packet = "/DWARF/server-debug.c/packet";
    assert_eq!(new.described(packet)["fields"], LIBRARY.shared().described(packet)["fields"]);
    assert_eq!(new.described(packet)["size"], 24);
}

#[test]
fn a_transfer_is_judged_as_its_edits_and_passes_origins_on() {
    let world = World::new().capped_with_ghidra();
    let owner = Server::start(&world);
    let secret = world.write("ws/customer/fw.gzf", fs::read(&OLD.packed).unwrap());
    let (old, new) = (owner.import(&secret), NEW.copy(&owner, "public"));
    old.rename(OLD.at("handle"), "secret_handler");
    let policies = Cell::new(0);
    let denying = |conditions: &str| {
        let rules = format!("version = 1\ndefault = 'allow'\n[[deny]]\nname = 'no'\n{conditions}");
        let policy = world.write(&format!("{}.toml", policies.replace(policies.get() + 1)), rules);
        Server::of(world.serve(&["--policy", policy.to_str().unwrap()]))
    };
    let args = json!({"program": old.name, "other": new.name});
    for conditions in [
        "tool = 'rename_function'\nargs.new_name = 'secret_*'",
        "effect = 'edit'\nprogram = 'public'",
        "effect = 'read'\nprogram = 'public'",
    ] {
        denying(conditions).fails("transfer_annotations", args.clone(), "denied").saying("`no`");
    }
    let stranger = denying("origin = './customer'");
    stranger.fails("transfer_annotations", args.clone(), "denied");
    assert!(!stranger.program("public").has_function("secret_handler"));

    let sought = json!({"program": "public", "function": NEW.at("checksum")});
    let found = owner.ok("find_similar_functions", sought.clone());
    let likest = fields(&found["matches"][0], ["program", "address", "similarity"]);
    assert_eq!(likest, json!([old.name, OLD.at("checksum"), 1.0]));
    let found = stranger.ok("find_similar_functions", sought);
    assert!(rows(&found["matches"]).iter().all(|it| it["program"] == "public"), "{found:#}");

    // Its type is undone from a snapshot of before the transfer.
    let earlier = owner.ok(
        "apply_edits",
        json!({"program": "public", "edits": [{"kind": "define_type", "c": "enum e { A };"}]}),
    );
    assert_eq!(earlier["applied"], 1);
    let elsewhere = format!(
        "effect = 'edit'\nprogram = '{}'\n[[deny]]\nname = 'quiet'\ntool = 'set_comment'",
        old.name
    );
    assert_eq!(denying(&elsewhere).ok("transfer_annotations", args)["applied_count"], 1);
    stranger.program("public").fails("list_functions", json!({}), "denied").saying("`no`");
    assert_eq!(new.ok("undo", json!({}))["conflicts"], json!([]));
    assert!(new.described("e").is_null() && new.has_function("secret_handler"));
    stranger.program("public").fails("list_functions", json!({}), "denied").saying("`no`");
}

#[test]
fn similar_functions_are_ranked_in_the_programs_that_are_named() {
    let args = json!({"function": OLD.at("handle"), "programs": [NEW.name, LIBRARY.name]});
    let found = OLD.shared().ok("find_similar_functions", args);
    let top = Vec::from_iter(rows(&found["matches"]).iter().take(2).map(|it| &it["address"]));
    assert_eq!(json!(top), json!([NEW.at("handle"), LIBRARY.at("handle")]), "{found:#}");
    assert!(found["matches"][0]["similarity"].as_f64().unwrap() < 1.0);
    assert!(rows(&found["matches"]).iter().all(|it| it["program"] != OLD.name));
}
