//! `doctor` finds each fault, names its fix, and finds none where there is none.

use std::fs;

use serde_json::{Value, json};

use super::{fakes, said};
use crate::support::{World, stdout};

/// The checks by name. Exactly those in `failed` must have failed, each with a fix.
#[track_caller]
fn diagnose(world: &World, flags: &[&str], failed: &[&str]) -> Value {
    let output = world.run(&[&["doctor", "--json"], flags].concat());
    said(&output, i32::from(!failed.is_empty()), &[]);
    let report: Value = serde_json::from_str(&stdout(&output)).unwrap();
    assert_eq!(report["ok"], failed.is_empty());
    let checks = report["checks"].as_array().unwrap();
    let faults =
        checks.iter().filter(|check| check["status"] == "failed" && check["fix"].is_string());
    assert_eq!(faults.map(|check| &check["name"]).collect::<Vec<_>>(), failed, "{report:#}");
    checks.iter().map(|check| (check["name"].as_str().unwrap(), check.clone())).collect()
}

#[track_caller]
fn assert_says(text: &Value, part: &str) {
    assert!(text.as_str().unwrap().contains(part), "no {part:?} in {text}");
}

#[test]
fn a_sound_machine_passes_and_is_left_as_it_was() {
    let world = World::new();
    let checks = diagnose(&world, &[], &[]);
    for name in ["decompiler", "policy", "engine", "project", "log", "tokens", "pins"] {
        assert_eq!((&checks[name]["status"], &checks[name]["fix"]), (&json!("ok"), &Value::Null));
    }
    assert_says(&checks["engine"]["detail"], "decompiled");
    assert!(!world.workspace.join("projects").exists() && !world.root.join("state").exists());
}

#[test]
fn one_fault_does_not_hide_the_others() {
    let world = fakes::machine();
    let file = world.write("file", "");
    world.write("ws/broken.toml", "version = 1\ndefault = \"maybe\"\n");
    let world = (world.env("GHIDRA_INSTALL_DIR", "absent"))
        .env("PROJECT_LOCATION", file.join("projects"))
        .env("GHIDRA_GUARD_HOME", &file);

    let flags = ["--policy", "broken.toml"];
    let checks =
        diagnose(&world, &flags, &["ghidra", "policy", "project", "log", "tokens", "pins"]);
    assert_says(&checks["ghidra"]["fix"], "ghidra-guard setup");
    assert_says(&checks["policy"]["detail"], "broken.toml:2");
    assert_says(&checks["project"]["fix"], "PROJECT_LOCATION");
    assert_says(&checks["log"]["fix"], "GHIDRA_GUARD_HOME");
    assert_eq!(checks["engine"]["status"], "skipped");
    said(&world.run(&["doctor"]), 1, &["failed   project", "fix: set PROJECT_LOCATION"]);
}

#[test]
fn a_ghidra_without_its_jdk_or_decompiler_fails() {
    let world = fakes::machine();
    let ghidra = fakes::ghidra_folder(&world, "ghidra", "12.1", 99);
    fs::remove_dir_all(ghidra.join("Ghidra/Features/Decompiler")).unwrap();

    let checks = diagnose(&world.env("GHIDRA_INSTALL_DIR", ghidra), &[], &["jdk", "decompiler"]);
    assert_says(&checks["jdk"]["fix"], "openjdk-99-jdk");
    assert_says(&checks["decompiler"]["fix"], "buildNatives");
}

#[test]
fn a_ghidra_that_only_looks_sound_fails_to_start() {
    let world = fakes::machine();
    let ghidra = fakes::ghidra_folder(&world, "ghidra", "12.1", 17);
    diagnose(&world.env("GHIDRA_INSTALL_DIR", ghidra), &[], &["engine"]);
}

#[test]
fn an_altered_log_fails() {
    let world = fakes::machine().env("GHIDRA_INSTALL_DIR", "absent");
    said(&world.run(&["call", "analyze_binary", "binary_path=.env"]), 1, &["secret-paths"]);
    let checks = diagnose(&world, &[], &["ghidra"]);
    assert_says(&checks["log"]["detail"], &format!("{} records", world.log().len()));

    let files =
        fs::read_dir(world.root.join("state/audit")).unwrap().map(|file| file.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|end| end == "jsonl")) {
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(".env", ".txt")).unwrap();
    }
    diagnose(&world, &[], &["ghidra", "log"]);
}

#[test]
fn a_damaged_file_of_tokens_or_pins_fails() {
    let world = fakes::machine().env("GHIDRA_INSTALL_DIR", "absent");
    world.token(&["alice"]);
    assert_says(&diagnose(&world, &[], &["ghidra"])["tokens"]["detail"], "1 issued");

    world.write("state/tokens.json", "");
    world.write("state/pins/0123456789abcdef.json", r#"{"v": 1, "ser"#);
    let checks = diagnose(&world, &[], &["ghidra", "tokens", "pins"]);
    assert_says(&checks["tokens"]["detail"], "tokens.json`: the file is empty");
    assert_says(&checks["pins"]["detail"], "0123456789abcdef.json");
}
