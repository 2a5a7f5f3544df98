//! `demo`, the first command that anyone runs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{World, fixture, stderr, stdout};

#[track_caller]
fn assert_in_order(transcript: &str, texts: &[&str]) {
    texts.iter().fold(transcript, |rest, text| match rest.split_once(text) {
        Some((_, after)) => after,
        None => panic!("no {text:?} in its place in:\n{transcript}"),
    });
}

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().next().is_none()
}

#[test]
fn it_solves_the_crackme_under_the_guard_and_leaves_nothing_behind() {
    let world = World::new();
    let (temporary, project) = (world.root.join("tmp"), world.root.join("project"));
    fs::create_dir(&temporary).unwrap();
    world.write("home/.config/ghidra-guard/policy.toml", "version = 1\ndefault = \"allow\"\n");
    let world = world.env("TMPDIR", &temporary).env("PROJECT_LOCATION", &project);

    let output = world.run(&["demo"]);
    let transcript = stdout(&output);
    assert!(output.status.success(), "{transcript}{}", stderr(&output));
    #[rustfmt::skip]
    assert_in_order(&transcript, &[
        "> analyze_binary binary_path=crackme", "allowed", "x86:LE:64",
        "> decompile_function", "allowed", "^ 0x2a",
        "> rename_function", "allowed", "check_password_xor_2a",
        "> run_code", "allowed", "\"open sesame\", from",
        "id_ed25519", "refused", "secret-paths",
        "> delete_program", "refused", "deletes",
        "> run_ghidra_script", "asked", "Unscramble.java", "allowed", "\"open sesame\"",
        "$ ghidra-guard audit show", "delete_program", "$ ghidra-guard audit verify",
        "claude mcp add",
    ]);
    assert!(
        transcript.ends_with(" serve --compact --tools core\n") && !transcript.contains('\x1b'),
        "{transcript}"
    );
    assert!(is_empty(&temporary) && is_empty(&world.workspace));
    assert!(!project.exists() && !world.root.join("state").exists());
}

#[test]
fn it_takes_the_same_steps_on_another_binary() {
    let output = World::new().run(&["demo", fixture("hello32.exe").to_str().unwrap()]);
    let transcript = stdout(&output);
    assert!(output.status.success(), "{transcript}{}", stderr(&output));
    assert_in_order(
        &transcript,
        &["x86:LE:32", "reviewed_", "], from", "refused", "refused", "Hello World"],
    );
}

#[test]
fn a_binary_that_cannot_be_opened_is_named_before_anything_is_installed() {
    let world = World::without_ghidra().env("GHIDRA_INSTALL_DIR", "nowhere");
    for (binary, why) in [("absent", "No such file"), (".", "not a regular file")] {
        let output = world.run(&["demo", binary]);
        assert_eq!(output.status.code(), Some(2));
        assert_in_order(&stderr(&output), &[&format!("cannot analyse `{binary}`"), why]);
    }
}

#[test]
fn a_demo_that_fails_or_is_interrupted_leaves_nothing_behind() {
    let world = World::new();
    let temporary = world.root.join("tmp");
    fs::create_dir(&temporary).unwrap();
    world.write("ws/notes.txt", "no program");
    let world = world.env("TMPDIR", &temporary);

    let output = world.run(&["demo", "notes.txt"]);
    assert_eq!(output.status.code(), Some(1));
    assert_in_order(&stderr(&output), &["no Ghidra loader"]);
    assert!(is_empty(&temporary));

    let mut demo = world.command(&["demo"]);
    let mut demo = demo.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("> run_ghidra_script")));
    kill_process(Pid::from_child(&demo), Signal::INT).unwrap();
    assert_in_order(&stderr(&demo.wait_with_output().unwrap()), &["interrupted"]);
    assert!(is_empty(&temporary));
}
