//! `setup --hook`, and what `doctor` says of a hook. `.ci/agent-checks` tries the real clients.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};

use super::clients::{machine, program, read};
use super::{fakes, said};
use crate::support::{World, stdout};

const CLAUDE: &str = "home/.claude/settings.json";
const CODEX: &str = "home/.codex/hooks.json";
const CODEX_CONFIG: &str = "home/.codex/config.toml";
const GEMINI: &str = "home/.gemini/settings.json";
const TRUSTED_FOLDERS: &str = "home/.gemini/trustedFolders.json";

fn set_up(world: &World, client: &str) -> Output {
    world.run(&["setup", "--hook", "--client", client])
}

fn settings(world: &World, file: &str) -> Value {
    serde_json::from_str(&read(world, file)).unwrap()
}

fn with_hook(event: &str, mut hook: Value) -> String {
    hook.as_object_mut().unwrap().entry("type").or_insert(json!("command"));
    json!({"hooks": {event: [{"hooks": [hook]}]}}).to_string()
}

#[track_caller]
fn assert_finds(world: &World, name: &str, status: &str, part: &str) {
    let report: Value = serde_json::from_str(&stdout(&world.run(&["doctor", "--json"]))).unwrap();
    let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
    let check = check.unwrap_or_else(|| panic!("no {name} in {report:#}"));
    assert!(check["status"] == status && check.to_string().contains(part), "{check:#}");
}

/// Runs a hook as a client that was started from a desktop does.
fn read_through(command: &str, world: &World, file: &str) -> Output {
    let event = json!({"tool_name": "Read", "tool_input": {"file_path": file}});
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("echo '{event}' | {command}")]).current_dir(&world.workspace);
    shell.env_clear().env("HOME", &world.home).output().unwrap()
}

/// A `codex` whose `app-server` lists these hooks.
fn codex_listing(world: &World, hooks: Value) {
    let answer = json!({"id": "list", "result": {"data": [{"hooks": hooks, "errors": []}]}});
    let answer = world.write("answer", format!("{{\"method\":\"news\"}}\n{answer}\n"));
    let script = format!("read a; read b; read c; cat {}", answer.display());
    fakes::program(world, "codex", &script);
}

fn listed(world: &World, key: &str, file: &str, trust: &str) -> Value {
    json!({
        "key": key,
        "eventName": "preToolUse",
        "command": settings(world, CODEX)["hooks"]["PreToolUse"][0]["hooks"][0]["command"],
        "sourcePath": world.root.join(file),
        "enabled": true,
        "currentHash": format!("sha256:{key}"),
        "trustStatus": trust,
    })
}

#[test]
fn the_installed_command_judges_logs_and_blocks_once_the_program_is_gone() {
    let world = machine();
    let state = world.root.join("it's $(my) hook state");
    let world = world.env("GHIDRA_GUARD_HOME", state);
    assert_finds(&world, "hooks", "ok", "none");
    said(&set_up(&world, "claude"), 0, &["Registered in", "Added the hook", CLAUDE]);
    let first = read(&world, CLAUDE);
    said(&set_up(&world, "claude"), 0, &[]);
    assert_eq!(read(&world, CLAUDE), first);
    assert_finds(&world, "claude-code", "ok", "is live");

    let group = &settings(&world, CLAUDE)["hooks"]["PreToolUse"][0];
    let command = group["hooks"][0]["command"].as_str().unwrap();
    said(&read_through(command, &world, ".env"), 0, &["\"deny\"", "secret-paths"]);
    assert_eq!(said(&read_through(command, &world, "notes"), 0, &[]), "");
    assert_eq!(world.log().iter().filter(|record| record["event"] == "decision").count(), 2);

    let gone = command.replace(&program(), "/gone/ghidra-guard");
    said(&read_through(&gone, &world, "notes"), 2, &[]);
}

#[test]
fn other_hooks_and_the_users_flags_stay() {
    let world = machine();
    let other = json!({"matcher": "Bash", "hooks": [{"command": "lint hook --client x"}]});
    let old = "A='b c' '/old place/ghidra-guard' hook --client=claude --policy \"$HOME/p.toml\"";
    let ours =
        json!({"matcher": "Read", "hooks": [{"type": "command", "command": old, "timeout": 30}]});
    world.write("home/p.toml", "version = 1\nextends = 'default'");
    world.write(CLAUDE, json!({"hooks": {"PreToolUse": [other, ours]}}).to_string());
    assert_finds(&world, "claude-code", "failed", "does not start");

    said(&set_up(&world, "claude"), 0, &[]);
    let groups = &settings(&world, CLAUDE)["hooks"]["PreToolUse"];
    assert_eq!((&groups[0], &groups[2]), (&other, &Value::Null));
    let end = "hook --guarded ghidra --client=claude --policy \"$HOME/p.toml\" || exit 2";
    let new = groups[1]["hooks"][0]["command"].as_str().unwrap();
    assert!(new.ends_with(&format!(" A='b c' {} {end}", program())), "{new}");
    assert_eq!(groups[1]["hooks"][0]["timeout"], 30);
    assert_finds(&world, "claude-code", "ok", "only for tools that match `Read`");
}

#[test]
fn what_cannot_take_a_hook_is_not_touched() {
    let world = machine();
    said(&world.run(&["setup", "--hook"]), 2, &["--client"]);
    let both = world.run(&["setup", "--hook", "--client=claude", "--client=opencode"]);
    said(&both, 2, &["no hook for opencode"]);
    assert!(!world.home.join(".claude.json").exists());

    for (old, complaint) in [("{", "not JSON"), (r#"{"hooks": {"PreToolUse": {}}}"#, "not a list")]
    {
        world.write(CLAUDE, old);
        said(&set_up(&world, "claude"), 1, &[CLAUDE, complaint]);
        assert_eq!(read(&world, CLAUDE), old);
    }
    world.write(CLAUDE, "{");
    assert_finds(&world, "claude-code", "warning", "not JSON");
}

#[test]
fn a_hook_whose_answer_goes_unheeded_is_not_live() {
    let world = machine();
    let command = |client| format!("{} hook --client {client}", program());
    for (hook, status, part) in [
        (json!({"command": command("claude-code"), "async": false}), "ok", "is live"),
        (json!({"command": command("claude-code"), "async": true}), "failed", "`async`"),
        (json!({"command": command("claude-code"), "type": "prompt"}), "failed", "as a command"),
        (json!({"command": command("claude-code"), "timeout": 0.5}), "failed", "`timeout`"),
        (json!({"command": command("claude-code"), "if": "Bash(git *)"}), "warning", "`if`"),
        (json!({"command": command("claude-code >/dev/null")}), "failed", "prints nothing"),
        (json!({"command": command("claude-code --polcy strict")}), "failed", "--polcy"),
        (json!({"command": command("claude-code --policy gone.toml")}), "failed", "gone.toml"),
        (json!({"command": command("gemini")}), "failed", "--client claude-code"),
    ] {
        world.write(CLAUDE, with_hook("PreToolUse", hook));
        assert_finds(&world, "claude-code", status, part);
    }
}

#[test]
fn a_hook_in_a_longer_line_of_shell_stays_live() {
    let world = machine();
    let hook = format!("{} hook --client claude-code", program());
    for line in [
        format!("cd . && {hook}"),
        format!("{hook};"),
        format!("{hook} # mine"),
        format!("# {hook}"),
    ] {
        world.write(CLAUDE, with_hook("PreToolUse", json!({"command": line})));
        said(&set_up(&world, "claude"), 0, &[]);
        assert_finds(&world, "claude-code", "ok", "is live");
        assert!(!read(&world, CLAUDE).contains(" cd ."), "variables go before the program");
    }
    assert!(world.log().is_empty());
    world.write(CLAUDE, format!("// mine\n{}", read(&world, CLAUDE)));
    assert_finds(&world, "claude-code", "warning", "not plain JSON");
}

#[test]
fn codex_keeps_its_comments_and_line_ends() {
    let world = machine();
    let old = "[mcp_servers.ghidra]\r\n# pinned\r\ncommand = '/old/ghidra-guard' # why\r\n";
    world.write(CODEX_CONFIG, old);
    said(&world.run(&["setup", "--client", "codex"]), 0, &[]);
    let new = format!("# pinned\r\ncommand = \"{}\" # why\r\n", program());
    assert!(read(&world, CODEX_CONFIG).contains(&new), "{}", read(&world, CODEX_CONFIG));
}

#[test]
fn the_nearest_of_claude_codes_settings_decides() {
    let world = machine();
    world.write("ws/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    said(&set_up(&world, "claude"), 1, &["not live", "`disableAllHooks`"]);
    assert_finds(&world, "claude-code", "failed", "ws/.claude/settings.json");
    world.write("ws/.claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    assert_finds(&world, "claude-code", "ok", "is live");
}

#[test]
fn gemini_needs_a_trusted_folder_and_the_hook_switched_on() {
    let world = machine();
    said(&set_up(&world, "gemini"), 0, &["warning", "folders that it trusts"]);
    let (root, workspace) = (world.root.to_str().unwrap(), world.workspace.to_str().unwrap());
    let (sibling, prefix) = (format!("{root}/other"), format!("{root}/w"));
    for (rules, status) in [
        (json!({prefix: "TRUST_FOLDER"}), "warning"),
        (json!({root: "TRUST_FOLDER", workspace: "DO_NOT_TRUST"}), "warning"),
        (json!({sibling: "TRUST_PARENT"}), "ok"),
        (json!({root: "DO_NOT_TRUST", workspace: "TRUST_FOLDER"}), "ok"),
    ] {
        world.write(TRUSTED_FOLDERS, rules.to_string());
        assert_finds(&world, "gemini", status, "live");
    }

    let command = &settings(&world, GEMINI)["hooks"]["BeforeTool"][0]["hooks"][0]["command"];
    for (switches, status) in [
        (json!({"enabled": false}), "failed"),
        (json!({"disabled": [command]}), "failed"),
        (json!({"enabled": true, "disabled": ["another"]}), "ok"),
    ] {
        world.write("ws/.gemini/settings.json", json!({"hooksConfig": switches}).to_string());
        assert_finds(&world, "gemini", status, "live");
    }
}

#[test]
fn codex_is_made_to_trust_this_hook_and_no_other() {
    let world = machine();
    said(&set_up(&world, "codex"), 1, &["until you trust it", "`codex app-server`"]);
    assert_finds(&world, "codex", "warning", "may not be live");

    let projects = world.write("ws/.codex/hooks.json", read(&world, CODEX));
    let projects = listed(&world, "projects", projects.to_str().unwrap(), "untrusted");
    let mut anothers = listed(&world, "anothers", CODEX, "untrusted");
    anothers["command"] = json!("lint");
    codex_listing(&world, json!([projects, anothers, listed(&world, "a.b:0", CODEX, "trusted")]));
    said(&set_up(&world, "codex"), 0, &["Added the hook"]);
    let config: Value = toml::from_str(&read(&world, CODEX_CONFIG)).unwrap();
    assert_eq!(config["hooks"], json!({"state": {"a.b:0": {"trusted_hash": "sha256:a.b:0"}}}));
    assert_finds(&world, "codex", "ok", "is live");

    let mut switched_off = listed(&world, "a", CODEX, "trusted");
    switched_off["enabled"] = json!(false);
    for (hooks, part) in [
        (json!([listed(&world, "a", CODEX, "untrusted")]), "does not trust it"),
        (json!([listed(&world, "a", CODEX, "modified")]), "has changed"),
        (json!([switched_off]), "switched off"),
        (json!([]), "does not load it"),
    ] {
        codex_listing(&world, hooks);
        assert_finds(&world, "codex", "failed", part);
    }
    fs::remove_file(world.root.join(CODEX)).unwrap();
    assert_finds(&world, "hooks", "ok", "none");
}
