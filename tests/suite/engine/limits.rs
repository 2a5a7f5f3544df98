//! Deadlines, memory, and what a JVM may touch.

use std::thread;

use rustix::process::Signal;
use serde_json::json;

use super::processes::{begin, children, has_pending_signal, home_of, is_running, jvm, signal};
#[cfg(target_os = "linux")]
use super::processes::{property, reaching, stop};
use crate::support::{World, fixture};
use crate::tools::lab::{
    PROJECT, Server, assert_has, column, eventually, projects, rows, text, warning,
    world_with_project,
};
use crate::tools::scripts::script;

#[test]
fn a_deadline_ends_a_script_that_never_would() {
    let world = world_with_project();
    let server = Server::start(&world);
    // The timeout is each client's own.
    let world = world.env("QUERY_TIMEOUT_S", "0");
    let hasty = Server::start(&world);
    let spins = script(&world, "Spins", "while (true) { Thread.onSpinWait(); }");
    let late = hasty.program("crackme").fails("run_ghidra_script", spins, "timeout");
    late.saying("`Spins.java` did not finish");
    assert_eq!(children(server.client.owner()).len(), 1);
    assert!(server.program("crackme").has_function("main"));
    drop((hasty, server));
}

#[test]
fn an_analysis_that_was_cut_short_says_so_until_it_is_finished() {
    let world = World::new().env("ANALYZE_TIMEOUT_S", "1");
    let server = Server::start(&world);
    let options = json!({"Decompiler Parameter ID": true});
    let args = json!({"binary_path": fixture("large"), "analyzer_options": options});
    // Until the JVM is warm, the second is over before the file is even loaded.
    eventually("an import gets as far as the analysis", || {
        let response = server.client.call("analyze_binary", args.clone());
        if response.0["result"]["isError"] == true {
            response.fails("timeout");
            assert_eq!(server.programs(), json!([]));
            return false;
        }
        assert!(warning(&response.ok(), "analysis_incomplete").is_some(), "{:#}", response.0);
        true
    });
    drop(server);

    let world = world.env("ANALYZE_TIMEOUT_S", "1800");
    let server = Server::start(&world);
    let large = server.program("large");
    let is_marked =
        || warning(&large.ok("list_strings", json!({})), "analysis_incomplete").is_some();
    assert!(is_marked() && is_marked());
    large.ok("reanalyze", json!({"analyzer_options": {"Decompiler Parameter ID": false}}));
    assert!(!is_marked());
}

#[test]
fn running_out_of_heap_names_the_setting_and_imports_nothing() {
    let world = World::new().env("GHIDRA_GUARD_HEAP_MB", "40");
    let server = Server::start(&world);
    let args = json!({"binary_path": fixture("large")});
    server
        .fails("analyze_binary", args, "ghidra_error")
        .saying("memory")
        .saying("GHIDRA_GUARD_HEAP_MB");
    assert_eq!(server.programs(), json!([]));
}

#[test]
fn decompiler_processes_do_not_pile_up() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    let mut name = "param_1".to_owned();
    let mut rounds = |range: std::ops::Range<u32>| {
        for round in range {
            let new_name = format!("x{round}");
            let args = json!({"function": "leaf", "variable": name, "new_name": new_name});
            sample.ok("rename_variable", args);
            assert_has(&sample.c("leaf"), &new_name);
            sample.c("left");
            name = new_name;
        }
        children(jvm(&server)).len()
    };
    let early = rounds(0..5);
    assert!((1..=early).contains(&rounds(5..40)));
}

#[cfg(target_os = "linux")]
#[test]
fn a_slow_function_is_waited_for_and_holds_up_no_other() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    sample.c("leaf");
    assert_eq!(property(jvm(&server), "ghidraguard.decompile_s"), "60");
    let (decompiler, slow) = hold_up(&server, "left");
    assert_has(&sample.c("answer"), "return 0x2a;");
    signal(decompiler, Signal::CONT);
    server.client.response(slow).ok();
}

#[cfg(target_os = "linux")]
#[test]
fn a_decompiler_that_is_over_its_time_is_ended() {
    // The least that Ghidra takes, which on a busy machine even a small function can miss.
    let world = world_with_project().env("GHIDRA_GUARD_DECOMPILE_S", "1");
    let server = Server::start(&world);
    let decompiles = |function: &str| {
        let args = json!({"program": "sample", "function": function});
        server.client.call("decompile_function", args).0["result"]["isError"] != true
    };
    eventually("a decompiler is up", || decompiles("leaf"));
    let (decompiler, stuck) = hold_up(&server, "right");
    eventually("it is told to end", || has_pending_signal(decompiler));
    signal(decompiler, Signal::CONT);
    server.client.response(stuck).fails("ghidra_error").saying("over 1 s");
    eventually("the stuck decompiler is gone", || !is_running(decompiler));
    eventually("another takes its place", || decompiles("right"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_first_search_lets_an_edit_go_first_and_loses_no_function() {
    let world = world_with_project().env("GHIDRA_GUARD_DECOMPILE_S", "3600");
    let (searcher, editor) = (Server::start(&world), Server::start(&world));
    searcher.program("sample").c("leaf");
    let [decompiler] = children(jvm(&searcher))[..] else { panic!("expected one decompiler") };
    stop(decompiler);
    let search = json!({"program": "sample", "query": "[{]", "limit": 0});
    let first = reaching(decompiler, || begin(&searcher, "search_code", search.clone()));
    let rename = json!({"program": "sample", "target": "answer", "new_name": "reply"});
    let rename = begin(&editor, "rename_function", rename);
    eventually("the slow function is given up", || has_pending_signal(decompiler));
    signal(decompiler, Signal::CONT);
    editor.client.response(rename).ok();

    let (first, again) = (searcher.client.response(first).ok(), searcher.ok("search_code", search));
    assert!(first["warnings"].as_array().is_none_or(Vec::is_empty), "{first:#}");
    assert_eq!(first["matches"], again["matches"]);
}

#[test]
fn a_search_warns_only_while_edits_keep_overtaking_it() {
    let world = world_with_project();
    let (searcher, editor) = (Server::start(&world), Server::start(&world));
    let search = json!({"program": "sample", "query": "[{]", "limit": 0});
    let warnings = || searcher.ok("search_code", search.clone())["warnings"].to_string();
    thread::scope(|scope| {
        let overtaken = scope.spawn(|| {
            eventually("a search is overtaken", || warnings().contains("edited_meanwhile"));
        });
        for nth in (0..).take_while(|_| !overtaken.is_finished()) {
            let c = format!("typedef int number{nth};");
            editor.program("sample").edit(json!([{"kind": "define_type", "c": c}]));
        }
    });
    assert!(!warnings().contains("edited_meanwhile"));
}

/// Stops the one decompiler, which then stands for a slow one, and returns it with a call to it.
#[cfg(target_os = "linux")]
fn hold_up(server: &Server, function: &str) -> (u32, u64) {
    let [decompiler] = children(jvm(server))[..] else { panic!("expected one decompiler") };
    stop(decompiler);
    let args = json!({"program": "sample", "function": function});
    (decompiler, reaching(decompiler, || begin(server, "decompile_function", args)))
}

#[test]
fn eight_programs_stay_open_with_two_decompilers_more_than_cores() {
    let world = World::new().capped_with_ghidra();
    let server = Server::start(&world);
    let most_decompilers = std::thread::available_parallelism().unwrap().get() + 2;
    for nth in 1..=9_usize {
        let file = world.write(&format!("ws/{nth}"), [0xb0, nth as u8, 0xc3]);
        server.ok("analyze_binary", json!({"binary_path": file, "processor": "x86:LE:32:default"}));
        let program = server.program(&nth.to_string());
        program.edit(json!([{"kind": "create_function", "address": "0", "name": "only"}]));
        program.c("only");
        server.await_index();

        let open = Vec::from_iter((nth.saturating_sub(7).max(1)..=nth).map(|n| n.to_string()));
        assert_eq!(server.client.status()["engine"]["jvm"]["open_programs"], json!(open));
        let decompilers = open.len().min(most_decompilers);
        eventually("the spare decompiler ends", || children(jvm(&server)).len() == decompilers);
    }
    assert!(server.program("1").has_function("only"));
}

#[test]
fn a_third_analysis_waits_for_one_of_two() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.program("sample").c("leaf");
    let java = jvm(&server);
    signal(java, Signal::STOP);
    let calls = ["app.exe", "impl.dll", "hello32.exe"]
        .map(|file| begin(&server, "analyze_binary", json!({"binary_path": fixture(file)})));
    eventually("two run and one waits", || {
        let steps = column(&server.client.status()["engine"]["jobs"], "progress");
        let waiting = rows(&steps).iter().filter(|step| *step == "waiting for its turn");
        (rows(&steps).len(), waiting.count()) == (3, 1)
    });
    signal(java, Signal::CONT);
    calls.into_iter().for_each(|call| _ = server.client.response(call).ok());
}

#[cfg(target_os = "linux")]
#[test]
fn a_script_reaches_neither_the_project_nor_the_resident_jvm() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.program("crackme").c("main");
    let database = projects(&world).join(format!("{PROJECT}.rep"));
    // The paths are in the source, as the policy would refuse them as arguments.
    let body = format!(
        r#"for (String folder : new String[] {{ ".", {database:?}, {:?} }}) {{
             var file = new java.io.File(folder);
             print("lists:" + (file.list() != null) + ",writes:" + new java.io.File(file, "x").mkdir() + ";");
           }}"#,
        home_of(jvm(&server)),
    );
    let ran = server.program("crackme").ok("run_ghidra_script", script(&world, "Looks", &body));
    let (own, other) = ("lists:true,writes:true;", "lists:false,writes:false;");
    assert_has(&text(&ran["stdout_tail"]).replace('\n', ""), &format!("{own}{other}{other}"));
}

#[test]
fn new_sandbox_rules_get_a_new_jvm_and_other_policy_changes_do_not() {
    let world = world_with_project();
    let server = Server::start(&world);
    let reload = |more: &str| {
        world.write("allow-all.toml", format!("version = 1\ndefault = \"allow\"\n{more}"));
    };
    server.program("sample").rename("leaf", "twig");
    let first = jvm(&server);

    reload("[[deny]]\nname = \"uploads\"\ntool = \"upload_binary\"\n");
    assert!(server.program("sample").has_function("twig"));
    server.client.wait_for_stderr("reloaded the policy");
    assert_eq!(jvm(&server), first);

    let symbols = world.write("symbols/a.pdb", "").parent().unwrap().to_owned();
    reload(&format!("[sandbox]\nread = [{symbols:?}]\n"));
    server.program("sample").ok("read_bytes", json!({"address": "twig"}));
    assert_ne!(jvm(&server), first);
}
