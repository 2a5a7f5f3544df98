//! Flags, variables and the config file.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const CONFIG: &str = "home/.config/ghidra-guard/config.toml";

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let world = World::without_ghidra();
    world.write(CONFIG, "\u{feff}version = 1\r\nas = 'file'\r\nupload_dir = '~/from-file'\r\n");
    upload(&world.serve(&[]), "a").ok();
    assert!(world.home.join("from-file/a").exists());

    let world = world.env("UPLOAD_DIR", "~/from-variable");
    upload(&world.serve(&["--as", "flag"]), "a").ok();
    assert!(world.home.join("from-variable/a").exists());
    let callers: Value = events(&world, "decision").iter().map(|e| e["who"].clone()).collect();
    assert_eq!(callers, json!(["file", "flag"]));
}

#[test]
fn a_config_file_names_policies_beside_itself() {
    let world = World::without_ghidra();
    world.write("team/layer.toml", "version = 1\ndeny.tool = 'list_uploads'");
    world.write("team/guard.toml", "version = 1\npolicy = ['default', 'layer.toml']");
    list_uploads(&world.serve(&["--config", "../team/guard.toml"])).fails("denied");
    list_uploads(&world.serve(&["--config", "../team/guard.toml", "--policy", "default"])).ok();
}

#[test]
fn a_bad_setting_stops_the_start() {
    let world = World::without_ghidra();
    assert_ends(&world.run(&["serve", "--config", "missing.toml"]), 2, "missing.toml");
    assert_ends(&world.run(&["serve", "--workspace", "missing"]), 2, "is not a folder");
    for (config, saying) in [
        ("as = 'a'", "`version = 1`"),
        ("version = '1'", "without quotes"),
        ("version = 2", "for a newer ghidra-guard"),
        ("version = 1\npolcy = 'strict'", "did you mean `policy`?"),
        ("version = 1\nunattended = 'yes'", "must be true or false"),
    ] {
        world.write(CONFIG, config);
        assert_ends(&world.run(&["serve"]), 2, saying);
    }
    let world = World::without_ghidra().env("QUERY_TIMEOUT_S", "10s");
    assert_ends(&world.run(&["serve"]), 2, "QUERY_TIMEOUT_S must be a whole number");
}

#[test]
fn the_workspace_may_be_named_by_a_link_and_is_never_home_by_accident() {
    let world = World::without_ghidra();
    let (file, alias) = (world.write("ws/notes", "x"), world.root.join("alias"));
    symlink(&world.workspace, &alias).unwrap();
    let explain = |path: &std::path::Path, flags: &[&str]| {
        let path = format!("binary_path={}", path.display());
        let mut command = world.command(&["policy", "explain", "analyze_binary", &path]);
        command.args(flags).current_dir(&world.home).output().unwrap()
    };
    for path in [file, alias.join("notes")] {
        assert_ends(&explain(&path, &["--workspace", "../alias"]), 0, "verdict: allow");
    }
    assert_ends(&explain(&world.write("home/notes", "x"), &[]), 0, "verdict: ask");
}

#[test]
fn a_repository_cannot_point_the_project_elsewhere() {
    let world = World::without_ghidra();
    symlink(&world.home, world.workspace.join("projects")).unwrap();
    assert_ends(&world.run(&["serve"]), 2, "is a link");
}

#[test]
fn a_projects_folder_that_the_guard_made_is_off_limits_from_the_start() {
    let world = World::without_ghidra();
    let client = world.serve(&[]);
    upload(&client, "a").ok();
    world.write("ws/projects/notes", "x");
    let args = json!({"binary_path": "projects/notes"});
    client.call("analyze_binary", args.clone()).fails("denied").saying("guard-files");
    world.serve(&[]).call("analyze_binary", args).fails("denied").saying("guard-files");
}

#[test]
fn a_scripts_words_are_not_taken_for_files_where_the_guard_was_started() {
    let world = World::without_ghidra();
    world.write("home/ghidra_scripts/A.java", "");
    world.write("inside/a", "");
    let run = |word: &str| {
        let flags = ["call", "--unattended", "--policy", "strict", "--workspace", "../inside"];
        let args = json!({"program": "p", "script_name": "A", "script_args": [word]}).to_string();
        world.run(&[&flags[..], &["run_ghidra_script", "--json", &args]].concat())
    };
    assert_ends(&run("42"), 1, "approval_required");
    assert_ends(&run("../ws/a"), 1, "outside-workspace");
}

#[test]
fn a_member_that_cannot_be_read_is_skipped_but_a_named_file_is_refused() {
    let world = World::without_ghidra();
    for file in ["open", "closed", "shut/a"] {
        world.write(&format!("home/tree/{file}"), "x");
    }
    let chmod = |mode| {
        for name in ["tree/closed", "tree/shut"] {
            fs::set_permissions(world.home.join(name), fs::Permissions::from_mode(mode)).unwrap();
        }
    };
    // On a thread of its own, whose children are kept out by a file's mode even as root.
    let import = |path: &str| {
        let call = || {
            #[cfg(target_os = "linux")]
            for right in [
                rustix::thread::CapabilitySet::DAC_OVERRIDE,
                rustix::thread::CapabilitySet::DAC_READ_SEARCH,
            ] {
                let _ = rustix::thread::remove_capability_from_bounding_set(right);
            }
            world.run(&["call", "--unattended", "analyze_binaries", "recursive=true", path])
        };
        std::thread::scope(|scope| scope.spawn(call).join().unwrap())
    };
    chmod(0);
    let [whole, file, folder] =
        ["", "closed", "shut"].map(|it| import(&format!("paths=~/tree/{it}")));
    chmod(0o700);
    assert_ends(&whole, 1, "approval_required");
    let acts = events(&world, "decision")[0]["acts"].clone();
    assert_eq!(acts.as_array().unwrap().iter().filter(|act| act["skipped"] == true).count(), 2);
    assert_ends(&file, 1, "cannot be read (permission denied)");
    assert_ends(&folder, 1, "cannot be read (permission denied)");
}
