//! A written file keeps the origins of its program.

use std::fs;

use ghidra_guard_core::call::{Caller, Transport};
use ghidra_guard_core::error::{CallError, ErrorKind};
use serde_json::json;

use crate::bench::{Bench, guard_of};

fn bench(conditions: &str) -> Bench {
    let bench = Bench::new(&format!("[[deny]]\nwho = 'stranger'\n{conditions}"));
    bench.fake.import("theirs", "/customer/fw");
    bench
}

/// The file holds the program's name.
async fn save(bench: &Bench, program: &'static str, to: &'static str, overwrite: bool) -> bool {
    bench.fake.next(move |_, permit| {
        permit.destination(to, overwrite)?.write(program.as_bytes()).map(|size| json!(size))
    });
    bench.call("save", json!({"program": program, "to": to, "overwrite": overwrite})).await.is_ok()
}

async fn is_denied(bench: &Bench, file: &str) -> bool {
    let result = bench.call_as("stranger", "bring", json!({"file": file})).await;
    result.inspect_err(|error| assert_eq!(error.kind, ErrorKind::Denied, "{error}")).is_err()
}

#[tokio::test]
async fn an_export_is_denied_with_its_program_when_it_is_copied_or_edited() {
    for conditions in [
        "path = '/customer'",
        "origin = '/customer'",
        "program = 'theirs'",
        "effect = 'read'\npath = '/customer'",
        "effect = 'read'\norigin = '/customer'",
        "effect = 'read'\nprogram = 'theirs'",
    ] {
        let bench = bench(conditions);
        let own = bench.call_as("stranger", "save", json!({"program": "theirs", "to": "x"})).await;
        assert_eq!(own.unwrap_err().kind, ErrorKind::Denied, "{conditions}");

        assert!(
            save(&bench, "theirs", "a", false).await && save(&bench, "other", "b", false).await
        );
        fs::copy(bench.folder.join("a"), bench.folder.join("copy")).unwrap();
        fs::write(bench.folder.join("a"), "theirs, edited").unwrap();
        fs::write(bench.folder.join("same-size"), "others").unwrap();
        for (file, is) in [("a", true), ("copy", true), ("b", false), ("same-size", false)] {
            assert_eq!(is_denied(&bench, file).await, is, "{file} under {conditions}");
        }

        let permit = bench.permit("bring", json!({"file": "copy"})).await;
        assert!(permit.origins().any(|origin| origin.as_os_str() == "/customer/fw"));
    }
}

#[tokio::test]
async fn an_export_that_fails_neither_marks_a_file_nor_clears_one() {
    let bench = bench("origin = '/customer'");
    bench.file("mine");
    assert!(!save(&bench, "theirs", "mine", false).await);
    assert!(!is_denied(&bench, "mine").await);

    assert!(save(&bench, "theirs", "out", false).await);
    fs::write(bench.folder.join("out"), "theirs, edited").unwrap();
    assert!(!save(&bench, "other", "out", false).await);
    assert!(is_denied(&bench, "out").await);
    assert!(save(&bench, "other", "out", true).await);
    assert!(!is_denied(&bench, "out").await);
}

#[tokio::test]
async fn what_a_failed_call_has_written_is_recorded_too() {
    let bench = bench("origin = '/customer'");
    bench.fake.next(|_, permit| {
        permit.destination("out", false)?.write(&b"half"[..])?;
        Err(CallError::cancelled())
    });
    bench.call("save", json!({"program": "theirs", "to": "out"})).await.unwrap_err();
    fs::rename(bench.folder.join("out"), bench.folder.join("moved")).unwrap();
    assert!(is_denied(&bench, "moved").await);
}

#[tokio::test]
async fn a_damaged_record_refuses_its_file_alone() {
    let bench = bench("origin = '/customer'");
    assert!(save(&bench, "theirs", "out", false).await);
    let record = fs::read_dir(bench.folder.join("origins/by-path")).unwrap().next().unwrap();
    fs::write(record.unwrap().path(), "{").unwrap();
    let error = bench.call_as("stranger", "bring", json!({"file": "out"})).await.unwrap_err();
    assert!(error.message.contains("the origins of written files"), "{error}");
    bench.file("mine");
    assert!(!is_denied(&bench, "mine").await);
}

#[tokio::test]
async fn nothing_is_written_that_cannot_be_recorded() {
    let bench = bench("origin = '/customer'");
    bench.file("origins");
    assert!(!save(&bench, "theirs", "out", false).await);
    assert!(!bench.folder.join("out").exists());
}

#[tokio::test]
async fn a_team_cannot_launder_what_a_caller_without_one_has_exported() {
    let bench = bench("");
    assert!(save(&bench, "theirs", "a", false).await && save(&bench, "other", "b", false).await);
    let red = guard_of(Some("red"), &bench.folder, "[[deny]]\npath = '/customer'");
    for (file, passes) in [("a", false), ("b", true)] {
        let caller = Caller { team: Some("red".into()), ..Caller::new("ada", Transport::Cli) };
        let brought = bench.call_through(&red, caller, "bring", json!({"file": file})).await;
        assert_eq!(brought.is_ok(), passes);
    }
}
