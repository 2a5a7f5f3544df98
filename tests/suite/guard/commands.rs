//! `call` and `policy`.

use std::fs;

use super::*;

#[test]
fn every_case_passes() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/cases");
    let output = World::without_ghidra().run(&["policy", "test", cases]);
    assert_ends(&output, 0, " passed, 0 failed");
    let passed: usize = stdout(&output).split(' ').next().unwrap().parse().unwrap();
    assert!(passed > 500, "only {passed} cases ran");
}

#[test]
fn a_case_file_tests_the_policy_in_force_and_can_fail() {
    let world = world_with("[[deny]]\nname = 'mine'\npath = '~/mine'");
    let case = |expectation: &str| {
        let file = "version = 1\n[files]\n'~/mine/a' = 'x'\nb = { link = '~/mine/a' }\n\
                    [[test]]\ntool = 'analyze_binary'\nargs.binary_path = 'b'\n";
        world.write("ws/cases/a.toml", format!("{file}{expectation}"));
        world.run(&["policy", "test"])
    };
    assert_ends(&case("expect = 'deny'\nrule = 'mine'"), 0, "1 passed, 0 failed");
    assert_ends(&case("expect = 'allow'"), 1, "it got `deny` from rule `mine`");
    assert_ends(&case("expect = 'deny'\nrule = 'deletes'"), 1, "expects rule `deletes`");
    assert_ends(&case("expect = 'deny'\nskipped = 1"), 1, "expects 1 skipped");
    assert_ends(&case("expect = 'deny'\nobserved = 'ask'"), 1, "expects `ask` to be observed");
    assert_ends(&world.run(&["policy", "test", "../home/.config/none"]), 2, "none");
}

#[test]
fn a_case_file_writes_only_in_its_temporary_folder() {
    let world = World::without_ghidra();
    let home = world.home.display();
    for files in [
        format!("'{home}/planted' = 'x'"),
        format!("a = {{ link = '{home}' }}\n'a/planted' = {{ link = 'b' }}"),
    ] {
        world.write("ws/case.toml", format!("version = 1\n[files]\n{files}"));
        assert_ends(&world.run(&["policy", "test", "case.toml"]), 1, "outside the temporary");
        assert!(world.home.join("planted").symlink_metadata().is_err());
    }
}

#[test]
fn init_writes_policies_that_pass_and_overwrites_none() {
    let world = World::without_ghidra();
    assert_ends(&world.run(&["policy", "init"]), 0, "policy.toml");
    assert_ends(&world.run(&["policy", "check"]), 0, "policy.toml, policies/default.toml");
    let file = world.write(POLICY, extending_default("# Mine."));
    assert_ends(&world.run(&["policy", "init"]), 1, "left as it is");
    assert!(fs::read_to_string(file).unwrap().contains("Mine"));

    for name in ["default", "read-only", "strict", "observe"] {
        let file = format!("{name}.toml");
        assert_ends(&world.run(&["policy", "init", &file, "--from", name]), 0, "wrote");
        assert_ends(&world.run(&["policy", "check", &file]), 0, "warnings: 0");
    }
}

#[test]
fn explain_shows_acts_spellings_and_rules_and_runs_nothing() {
    let world = World::without_ghidra();
    let key = world.write("home/.SSH/key", "made up");
    std::os::unix::fs::symlink(key, world.workspace.join("A.bin")).unwrap();
    let output = world.run(&["policy", "explain", "analyze_binary", "binary_path=A.bin"]);
    let root = world.root.to_str().unwrap();
    insta::assert_snapshot!(stdout(&output).replace(root, "").replace(&root.to_lowercase(), ""));

    let upload = ["policy", "explain", "upload_binary", "filename=a", "content_base64=AAEC"];
    assert_ends(&world.run(&upload), 0, "verdict: allow by rule `analysis`");
    assert!(!world.workspace.join("projects/samples/a").exists());
}

#[test]
fn explain_judges_another_servers_tool_by_its_profile() {
    let world = World::without_ghidra();
    let explain = |words: &[&str]| world.run(&[&["policy", "explain"], words].concat());
    let theirs = |call: [&str; 2]| explain(&[&["--server", "theirs"], &call[..]].concat());
    let delete = ["delete_project_binary", "binary_name=a"];
    assert_ends(&theirs(delete), 0, "verdict: deny by rule `deletes`");
    assert_ends(&theirs(["list_exports", "binary_name=a"]), 0, "verdict: allow");
    assert_ends(&theirs(["import_binary", "binary_path=.env"]), 0, "verdict: deny");
    assert_ends(&theirs(["send_mail", "to=someone"]), 0, "judged as `unknown`\n");
    assert_ends(&explain(&delete), 0, "give `--server`");
    assert_ends(&world.run(&["policy", "test", "strict"]), 2, "name it with `--policy`");
}

#[test]
fn call_prints_json_and_ends_with_the_status() {
    let world = World::without_ghidra();
    let printed = |output: &Output| serde_json::from_slice::<Value>(&output.stdout).unwrap();
    let args = ["call", "upload_binary", "filename=a", "--as", "ana", "--json", "-"];
    let stored = run_with_input(world.command(&args), r#"{"content_base64": "AAEC"}"#);
    assert_ends(&stored, 0, "");
    assert_eq!(printed(&stored)["filename"], "a");
    let logged = &events(&world, "decision")[0];
    assert_eq!((&logged["who"], &logged["transport"]), (&json!("ana"), &json!("cli")));

    let denied = world.run(&["call", "delete_upload", "filename=a"]);
    assert_ends(&denied, 1, "denied by rule `deletes`");
    assert_eq!(printed(&denied)["error"]["kind"], "denied");
    assert_ends(
        &world.run(&["call", "analyze_binaries", "paths=a", "paths=.env"]),
        1,
        "secret-paths",
    );
    assert_ends(&world.run(&["call", "list_upload"]), 1, "did you mean `list_uploads`?");
    assert_ends(&world.run(&["call", "list_uploads", "oops"]), 2, "not KEY=VALUE");
    assert_ends(&world.run(&["call", "list_uploads", "--json", "[]"]), 2, "a JSON object");
    let twice = ["call", "delete_upload", "--json", r#"{"filename":"a","filename":"b"}"#];
    assert_ends(&world.run(&twice), 2, "duplicate key");
}

#[test]
fn call_takes_no_answer_from_a_pipe() {
    let world = world_with("approval.wait = '100ms'\n[[ask]]\ntool = 'list_uploads'");
    let output = run_with_input(world.command(&["call", "list_uploads"]), "once\n");
    assert_ends(&output, 1, "approval_required");
}
