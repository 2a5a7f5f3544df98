//! Tables that are fetched before anyone asks.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::lab::{Program, Server, eventually, world_with_project};
use crate::engine::processes::{jvm, signal};
use crate::support::{World, fixture};

fn kept(server: &Server) -> Value {
    server.client.status()["engine"]["kept_answers"].take()
}

fn await_kept(server: &Server, answers: u64) {
    eventually("the tables are kept", || kept(server) == answers);
}

fn listings(program: &Program) -> [Value; 3] {
    ["list_functions", "list_strings", "list_symbols"].map(|tool| program.ok(tool, json!({})))
}

#[test]
fn tables_are_read_ahead_after_a_first_call_or_an_import_and_go_with_an_edit() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    sample.ok("read_bytes", json!({"address": "banner"}));
    await_kept(&server, 3);
    let library = server.import(&fixture("impl.dll"));
    await_kept(&server, 6);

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

#[test]
fn a_table_of_over_16_mebibytes_waits_to_be_asked_for() {
    // As JSON, each of these strings takes 96 kB.
    const LENGTH: usize = 16_000;
    let world = World::new().capped_with_ghidra();
    let server = Server::start(&world);
    for (strings, is_read_ahead) in [(174, true), (175, false)] {
        let name = format!("texts{strings}");
        let file = world.write(&format!("ws/{name}"), vec![1; strings * LENGTH]);
        server
            .ok("analyze_binary", json!({"binary_path": file, "processor": "DATA:LE:64:default"}));
        let program = server.program(&name);
        let text = |nth| json!({"kind": "apply_type", "address": format!("{:#x}", nth * LENGTH), "type": format!("char[{LENGTH}]")});
        program.edit((0..strings).map(text).collect());
        program.ok("reanalyze", json!({}));

        // The strings come first, so the count says whether they were kept.
        let ahead = 2 + u64::from(is_read_ahead);
        await_kept(&server, ahead);
        assert_eq!(program.ok("list_functions", json!({}))["total"], 0);
        assert_eq!(kept(&server), ahead);
        assert_eq!(program.ok("list_strings", json!({"pattern": "a"}))["total"], 0);
        assert_eq!(kept(&server), 3);
        program.ok("clear_code_cache", json!({}));
    }
}
