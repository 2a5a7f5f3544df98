//! Tables that are fetched before anyone asks.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::lab::{Program, Server, world_with_project};
use crate::engine::processes::{jvm, signal};
use crate::support::{World, fixture};

fn kept(server: &Server) -> Value {
    server.client.status()["engine"]["kept_answers"].take()
}

/// Beside its tables, a program has a note of each of the two that are only stored.
#[track_caller]
fn await_kept(server: &Server, answers: u64) {
    server.await_index();
    assert_eq!(kept(server), answers);
}

fn listings(program: &Program) -> [Value; 3] {
    ["list_functions", "list_strings", "list_symbols"].map(|tool| program.ok(tool, json!({})))
}

/// A program of nothing but strings, whose every byte takes six as JSON.
fn import_texts<'a>(world: &World, server: &'a Server, count: usize, length: usize) -> Program<'a> {
    let name = format!("texts{count}");
    let file = world.write(&format!("ws/{name}"), vec![1; count * length]);
    server.ok("analyze_binary", json!({"binary_path": file, "processor": "DATA:LE:64:default"}));
    let program = server.program(&name);
    let text = |nth| {
        let (address, type_) = (format!("{:#x}", nth * length), format!("char[{length}]"));
        json!({"kind": "apply_type", "address": address, "type": type_})
    };
    program.edit((0..count).map(text).collect());
    program.ok("reanalyze", json!({}));
    program
}

#[test]
fn tables_are_read_ahead_after_a_first_call_or_an_import() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    sample.ok("read_bytes", json!({"address": "banner"}));
    await_kept(&server, 5);
    let library = server.import(&fixture("impl.dll"));
    await_kept(&server, 10);

    let java = jvm(&server);
    signal(java, Signal::STOP);
    let ahead = [&sample, &library].map(listings);
    signal(java, Signal::CONT);
    sample.rename("leaf", "twig");
    assert!(sample.has_function("twig"));
    sample.rename("twig", "leaf");
    library.ok("clear_code_cache", json!({}));
    assert_eq!([&sample, &library].map(listings), ahead);
}

#[cfg(target_os = "linux")]
#[test]
fn neither_an_edit_nor_a_release_during_a_fetch_costs_the_jvm_or_leaves_old_rows() {
    use super::scripts::script;
    use crate::engine::processes::{await_progress, begin, cancel, reaching, stop};

    let world = world_with_project();
    let server = Server::start(&world);
    let during_a_fetch = |program: &Program, act: &(dyn Fn() + Sync)| {
        // No fetch starts while a call runs, and a script has a JVM of its own.
        let body = r#"while (!monitor.isCancelled()) {
              monitor.setMessage("holding " + currentProgram.getName());
              Thread.sleep(20);
            }"#;
        let mut waits = script(&world, "Waits", body);
        waits["program"] = json!(program.name);
        let first_call = begin(&server, "run_ghidra_script", waits);
        await_progress(&server, &format!("holding {}", program.name));
        let java = server.client.status()["engine"]["jvm_pid"].as_u64().unwrap() as u32;
        // A stopped JVM stands for a slow fetch.
        stop(java);
        reaching(java, || cancel(&server, first_call));
        std::thread::scope(|threads| {
            reaching(java, || threads.spawn(act));
            signal(java, Signal::CONT);
        });
        assert!(program.has_function("main"));
        assert_eq!(jvm(&server), java);
    };
    let sample = server.program("sample");
    let text = json!({"kind": "apply_type", "address": "banner", "type": "char[3]", "clear": true});
    during_a_fetch(&sample, &|| sample.edit(json!([text])));
    let kept = listings(&sample);
    sample.ok("clear_code_cache", json!({}));
    assert_eq!(kept, listings(&sample));

    during_a_fetch(&server.program("crackme"), &|| {
        assert!(world.run(&["stop", "--release"]).status.success());
    });
}

#[test]
fn a_string_too_long_for_one_answer_is_not_read_ahead_at_the_cost_of_the_jvm() {
    let world = World::new();
    let server = Server::start(&world);
    let program = import_texts(&world, &server, 1, 12_000_000);
    let java = jvm(&server);
    await_kept(&server, 4);
    assert_eq!(program.ok("list_functions", json!({}))["total"], 0);
    assert_eq!(jvm(&server), java);
}

#[test]
fn a_table_of_over_16_mebibytes_waits_to_be_asked_for() {
    let world = World::new().capped_with_ghidra();
    let server = Server::start(&world);
    for (strings, is_read_ahead) in [(174, true), (175, false)] {
        let program = import_texts(&world, &server, strings, 16_000);
        // The strings come first, so the count says whether they were kept.
        let ahead = 4 + u64::from(is_read_ahead);
        await_kept(&server, ahead);
        assert_eq!(program.ok("list_functions", json!({}))["total"], 0);
        assert_eq!(kept(&server), ahead);
        assert_eq!(program.ok("list_strings", json!({"pattern": "a"}))["total"], 0);
        assert_eq!(kept(&server), 5);
        server.ok("delete_program", json!({"program": program.name}));
    }
}
