//! Deadlocks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::json;

use super::processes::{jvm, property};
use crate::tools::lab::{Program, Server, world_with_project};
use crate::tools::scripts::script;

#[test]
fn snapshots_and_exports_go_on_beside_the_decompiler() {
    let world = world_with_project().env("QUERY_TIMEOUT_S", "90");
    let server = Server::start(&world);
    let sample = server.program("sample");
    sample.c("leaf");
    let (java, is_done) = (jvm(&server), AtomicBool::new(false));
    let export = |program: &Program, format: &str, path: &str| {
        program.ok("export_program", json!({"path": path, "format": format, "overwrite": true}));
    };
    thread::scope(|scope| {
        let packing = scope.spawn(|| {
            for _ in 0..2 {
                sample.rename("leaf", "twig");
                sample.ok("undo", json!({}));
                (0..10).for_each(|_| export(&sample, "gzf", "copy.gzf"));
                export(&sample, "patched", "copy");
            }
        });
        // No cache answers this, so the decompiler is always at work.
        for path in ["one.c", "two.c"] {
            // The calls of one client would take turns.
            let (other, is_done) = (Server::start(&world), &is_done);
            scope.spawn(move || {
                while !is_done.load(Ordering::Relaxed) {
                    export(&other.program("sample"), "c", path);
                }
            });
        }
        let packed = packing.join();
        is_done.store(true, Ordering::Relaxed);
        packed.unwrap();
    });
    assert_eq!(jvm(&server), java);
}

#[test]
fn a_deadlock_on_ghidras_own_lock_is_noticed_without_a_deadline() {
    let world = world_with_project().env("GHIDRA_GUARD_DEADLOCK_S", "0");
    let server = Server::start(&world);
    let body = r#"
        var lock = new ghidra.util.Lock("program");
        var held = new java.util.concurrent.CountDownLatch(1);
        synchronized (held) {
            new Thread(() -> { lock.acquire(); held.countDown(); synchronized (held) {} }).start();
            held.await();
            lock.acquire();
        }"#;
    let locks = script(&world, "Locks", body);
    server.program("sample").fails("run_ghidra_script", locks, "ghidra_error").saying("deadlocked");
}

#[test]
fn a_deadlock_is_given_six_seconds() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.program("sample").c("leaf");
    assert_eq!(property(jvm(&server), "ghidraguard.deadlock_s"), "6");
}
