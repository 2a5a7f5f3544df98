//! Which host files a team reaches.

use std::os::unix::fs::symlink;

use super::*;

/// The last line of `policy explain`.
fn verdict(world: &World, team: &str, call: &str) -> String {
    let team = if team.is_empty() { String::new() } else { format!("--team {team} ") };
    run(world, &format!("policy explain {team}{call}")).lines().last().unwrap().to_owned()
}

fn import(path: impl AsRef<std::path::Path>) -> String {
    format!("analyze_binary binary_path={}", path.as_ref().display())
}

fn export(path: impl AsRef<std::path::Path>) -> String {
    format!("export_program program=p path={}", path.as_ref().display())
}

#[test]
fn a_team_reads_what_the_policy_allows_but_for_what_others_keep() {
    let world = world_with("");
    world.write(CONFIG, "version = 1\n[[team]]\nname = 'red'\nscripts = '~/theirs'");
    let in_team = |file: &str| world.write(&format!("{TEAMS}/{file}"), "x");
    let theirs = ["red/files/a.c", "red/samples/a", "red/outputs/1/a"].map(in_team);
    let script = world.write("home/theirs/A.java", "x");
    let common =
        ["samples/a", "outputs/1/a"].map(|f| world.write(&format!("ws/projects/{f}"), "x"));
    let (open, link) = (world.write("ws/open.bin", "x"), world.workspace.join("link"));
    symlink(&theirs[0], &link).unwrap();

    let is_allowed = |team: &str, path: &PathBuf| {
        let said = verdict(&world, team, &import(path));
        assert!(said.contains("allow") || said.contains("deny by rule `guard-files`"), "{said}");
        said.contains("verdict: allow")
    };
    for path in theirs.iter().chain([&script, &link]) {
        let seen_by = ["red", "blue", ""].map(|team| is_allowed(team, path));
        assert_eq!(seen_by, [true, false, false], "{path:?}");
    }
    for path in &common {
        assert_eq!(["red", ""].map(|team| is_allowed(team, path)), [false, true], "{path:?}");
    }
    assert!(is_allowed("blue", &open) && is_allowed("red", &"a.c".into()));
    assert!(!is_allowed("red", &in_team("red/headless-mcp.history/1/calls.jsonl")));
    assert!(!is_allowed("red", &in_team("red/origins/by-path/a.json")));
    // To pass through a folder would tell that it is there.
    for (team, expected) in [("red", "verdict: allow"), ("blue", "deny by rule `unresolvable`")] {
        let through = folder(&world, "red").join("files/../../../../open.bin");
        assert_has(&verdict(&world, team, &import(through)), expected);
    }
    let all = format!("analyze_binaries paths={} recursive=true", world.workspace.display());
    fs::remove_file(link).unwrap();
    let acts = run(&world, &format!("policy explain --team blue {all}"));
    assert!(acts.contains("open.bin") && !acts.contains("/red"), "{acts}");
}

#[test]
fn a_team_writes_only_to_its_own_folder() {
    let world = world_with("");
    assert_has(&verdict(&world, "red", &export("out.c")), "verdict: allow");
    assert_has(&verdict(&world, "", &export(world.workspace.join("out.c"))), "verdict: allow");
    for path in [world.workspace.join("out.c"), world.root.join("out.c")] {
        assert_has(&verdict(&world, "red", &export(path)), "deny by rule `team-folder`");
    }
    assert_has(&verdict(&world, "red", &export("../../blue/files/a.c")), "`guard-files`");
}

#[test]
fn rules_on_the_workspace_hold_there_and_in_a_teams_folder() {
    let world = World::without_ghidra();
    world.write(POLICY, "version = 1\nextends = 'default'\n[[deny]]\nname = 'nda'\npath = './nda'");
    for start in ["ws".to_owned(), format!("{TEAMS}/red/files")] {
        let [denied, allowed] =
            ["nda/a.bin", "a.bin"].map(|file| world.write(&format!("{start}/{file}"), "x"));
        assert_has(&verdict(&world, "red", &import(denied)), "deny by rule `nda`");
        assert_has(&verdict(&world, "red", &import(allowed)), "verdict: allow");
    }
    assert_has(&verdict(&world, "red", &export("a.c")), "verdict: allow");
    assert_has(&verdict(&world, "red", &export(".hidden.c")), "ask by rule `exports-that-run`");
}

#[test]
fn scripts_of_two_teams_share_no_folder_that_they_can_write() {
    let world = world_with("[sandbox]\nwrite = ['./reports', '/srv/all', '~/all', './../up']");
    let (_daemon, [red, ..]) = serve(&world);
    call(&red, "list_uploads", json!({})).is(200);
    let status: Value = run(&world, "status --team red --json").parse().unwrap();
    let reports = folder(&world, "red").join("files/reports");
    assert_eq!(column(&status, "sandbox_write"), json!([[reports]]));
    assert!(reports.is_dir());

    world.write(POLICY, format!("{ALLOW_ALL}[sandbox]\nread = '{}'", reports.display()));
    assert_ends(&world.run(&["policy", "check"]), 1, "would expose");
}

#[test]
fn no_one_imports_what_lies_in_a_temporary_folder_for_another() {
    let world = world_with("");
    let lay = |folder: &str| world.write(&format!("ws/t/ghidra-guard-{folder}/jvm/a.bin"), "x");
    let (denied, allowed) = ("deny by rule `guard-files`", "verdict: allow");
    for (folder, to_a_team, to_others) in [
        ("scratch-1", denied, denied),
        ("copies-1", denied, allowed),
        ("upstream-1", denied, allowed),
        ("samples", allowed, allowed),
    ] {
        assert_has(&verdict(&world, "red", &import(lay(folder))), to_a_team);
        assert_has(&verdict(&world, "", &import(lay(folder))), to_others);
    }
    let through =
        world.workspace.join("t/ghidra-guard-scratch-1/../ghidra-guard-samples/jvm/a.bin");
    assert_has(&verdict(&world, "red", &import(through)), "deny by rule");

    let all = format!("analyze_binaries paths={}/t recursive=true", world.workspace.display());
    let acts = run(&world, &format!("policy explain --team red {all}"));
    assert!(acts.contains("samples/jvm/a.bin") && !acts.contains("scratch-1/"), "{acts}");
}
