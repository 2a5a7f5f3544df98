//! Writes that fail. A limit on the size of one process's files stands for a full disk, since any
//! user can set that.

use std::fs;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use serde_json::json;
use walkdir::WalkDir;

use super::processes::{children, home_of, jvm};
use super::repair::tiny;
use crate::tools::lab::{PROJECT, Server, eventually, projects, world_with_project};

/// `None` lifts the limit.
pub fn limit(process: u32, resource: Resource, most: Option<u64>) {
    let maximum = getrlimit(resource).maximum;
    let process = Pid::from_raw(process.try_into().unwrap());
    prlimit(process, resource, Rlimit { current: most.or(maximum), maximum }).unwrap();
}

#[test]
fn a_failed_write_costs_no_program_and_the_call_works_once_there_is_room() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.program("sample").rename("leaf", "twig");
    server.ok("analyze_binary", tiny(&world, "a"));
    let files = WalkDir::new(projects(&world)).into_iter().flatten().map(|file| file.into_path());
    let databases = files.filter(|path| path.to_string_lossy().ends_with("db.1.gbf"));
    let stored = databases.filter(|path| path.to_string_lossy().contains("/idata/"));
    let smallest = stored.map(|path| path.metadata().unwrap().len()).min().unwrap();

    let java = jvm(&server);
    server.program("sample").rename("left", "west");
    limit(java, Resource::Fsize, Some(smallest - 1));
    let lost = json!({"edits": [{"kind": "define_type", "c": "typedef int lost;"}]});
    server.program("sample").fails("apply_edits", lost, "ghidra_error");
    server
        .fails("analyze_binary", tiny(&world, "b"), "ghidra_error")
        .saying("write to the project");
    assert_eq!(server.programs(), json!(["a", "crackme", "sample"]));
    server.ok("analyze_binary", tiny(&world, "b"));
    assert_ne!(jvm(&server), java);
    let sample = server.program("sample");
    assert!(sample.has_function("twig") && sample.has_function("west"));
    assert!(sample.described("lost").is_null());
}

#[test]
fn a_save_that_finds_no_room_says_where_and_why_and_works_once_there_is() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    sample.edit(json!([{"kind": "define_type", "c": "typedef int first;"}]));
    let java = jvm(&server);
    assert!(world.run(&["stop", "--release"]).status.success());
    let files = WalkDir::new(projects(&world)).into_iter().flatten().map(|file| file.into_path());
    let saved = files
        .filter(|path| path.ends_with("db.2.gbf"))
        .find(|path| path.to_string_lossy().contains("/idata/"));
    limit(java, Resource::Fsize, Some(saved.unwrap().metadata().unwrap().len() - 1));
    let edit = json!({"edits": [{"kind": "define_type", "c": "typedef int second;"}]});
    let refusal = sample.fails("apply_edits", edit.clone(), "ghidra_error");
    refusal.saying("could not save `sample`: File too large").saying(&format!("{PROJECT}.rep"));

    // This opens it again, and the copy that Ghidra then makes for its next save fails.
    sample.rename("leaf", "twig");
    let copies = || WalkDir::new(projects(&world)).into_iter().flatten();
    eventually("the copy is gone", || {
        !copies().any(|it| it.path().extension().is_some_and(|end| end == "ps"))
    });
    limit(java, Resource::Fsize, None);
    sample.ok("apply_edits", edit);
    assert!(sample.has_function("twig") && !sample.described("second").is_null());
}

#[test]
fn an_edit_that_cannot_be_recorded_is_not_made() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    sample.rename("leaf", "twig");
    let (owner, java) = (server.client.owner(), jvm(&server));
    let histories = projects(&world).join(format!("{PROJECT}.history")).read_dir().unwrap();
    let records = Vec::from_iter(histories.map(|it| it.unwrap().path().join("calls.jsonl")));
    for file in &records {
        fs::rename(file, file.with_extension("away")).unwrap();
        std::os::unix::fs::symlink("/dev/full", file).unwrap();
    }
    let refusal =
        sample.fails("rename_function", json!({"target": "left", "new_name": "west"}), "error");
    refusal.saying("nothing was changed").saying("calls.jsonl").saying("No space left");

    records.iter().for_each(|file| fs::rename(file.with_extension("away"), file).unwrap());
    assert_eq!(["twig", "left"].map(|name| sample.has_function(name)), [true; 2]);
    sample.ok("undo", json!({}));
    assert!(sample.has_function("leaf") && (owner, java) == (server.client.owner(), jvm(&server)));
}

#[test]
fn a_jvm_copies_little_to_the_temporary_folder() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.ok("analyze_binary", tiny(&world, "a"));
    let files = WalkDir::new(home_of(jvm(&server))).into_iter().flatten();
    let bytes: u64 = files.flat_map(|file| file.path().symlink_metadata()).map(|it| it.len()).sum();
    assert!(bytes < 32 << 20, "{bytes}");
    // The analyzer is there only if it can read its signatures, which a build from source lacks.
    let options = server.program("a").ok("list_analysis_options", json!({})).to_string();
    assert!(
        options.contains("\"Function ID\"") || std::env::var_os("GHIDRA_INSTALL_DIR").is_some()
    );
}

#[test]
fn closing_and_opening_without_room_costs_no_program() {
    let world = world_with_project();
    let server = Server::start(&world);
    // These make the index larger than Ghidra's lock file, which has to fit.
    let long = ["x", "y", "z"].map(|letter| letter.repeat(200));
    long.iter().for_each(|name| _ = server.ok("analyze_binary", tiny(&world, name)));
    // Ghidra then leaves its journal behind.
    let index = projects(&world).join(format!("{PROJECT}.rep/idata/~index.dat"));
    assert!(index.with_file_name("~journal.dat").exists());
    limit(jvm(&server), Resource::Fsize, Some(600));
    assert!(world.run(&["stop", "--release"]).status.success());
    server.client.call("list_functions", json!({"program": "sample"}));
    assert!(fs::read_to_string(index).unwrap().contains("sample"));

    for java in children(server.client.owner()) {
        limit(java, Resource::Fsize, None);
    }
    assert_eq!(server.programs(), json!(["crackme", "sample", long[0], long[1], long[2]]));
    assert!(server.program("sample").has_function("leaf"));
}
