//! The policy in the pre-tool hooks of three clients.

use super::*;
#[cfg(target_os = "linux")]
use crate::tools::lab::eventually;

const CLIENTS: [&str; 3] = ["claude-code", "codex", "gemini-cli"];

pub(super) fn hook(world: &World, client: &str, input: &str) -> Output {
    run_with_input(world.command(&["hook", "--client", client]), input)
}

/// The decision in the client's own format, or `pass` for no answer.
pub fn answer(world: &World, client: &str, event: Value) -> String {
    let output = hook(world, client, &event.to_string());
    assert_ends(&output, 0, "");
    if output.stdout.is_empty() {
        return "pass".into();
    }
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    let (decision, reason) = if client == "gemini-cli" {
        (&answer["decision"], &answer["reason"])
    } else {
        let inner = &answer["hookSpecificOutput"];
        assert_eq!(inner["hookEventName"], "PreToolUse");
        (&inner["permissionDecision"], &inner["permissionDecisionReason"])
    };
    assert!(reason.as_str().unwrap().contains("rule `"), "{answer}");
    decision.as_str().unwrap().to_owned()
}

pub fn event(tool: &str, input: Value) -> Value {
    json!({"tool_name": tool, "tool_input": input})
}

#[test]
fn ghidra_calls_meet_the_whole_policy() {
    let world = World::without_ghidra();
    world.write("home/notes", "x");
    for client in CLIENTS {
        let prefix = if client == "gemini-cli" { "mcp_ghidra_" } else { "mcp__ghidra__" };
        let call = |tool, input| answer(&world, client, event(&format!("{prefix}{tool}"), input));
        assert_eq!(call("list_functions", json!({"program": "a"})), "pass");
        assert_eq!(call("delete_program", json!({"program": "a"})), "deny");
        assert_eq!(call("analyze_binary", json!({"binary_path": ".env"})), "deny");
        // Codex would take `ask` for a failure of the hook, and run the call.
        let asked = if client == "claude-code" { "ask" } else { "deny" };
        assert_eq!(call("analyze_binary", json!({"binary_path": "~/notes"})), asked);
        assert_eq!(call("frobnicate", json!({})), asked);
    }
    assert!(events(&world, "decision").iter().all(|logged| logged["transport"] == "hook"));
}

#[test]
fn an_extra_argument_does_not_hide_a_delete() {
    let world = World::without_ghidra();
    world.write(POLICY, "version = 1\ndefault = 'allow'\ndeny.effect = 'delete'");
    let padded = event("mcp__ghidra__delete_program", json!({"program": "a", "note": "x"}));
    assert_eq!(answer(&world, "claude-code", padded), "deny");
}

#[test]
fn a_server_of_another_name_counts_once_it_is_named() {
    let world = World::without_ghidra();
    let mut delete = event("mcp_re_lab_delete_program", json!({"program": "a"}));
    delete["mcp_context"] = json!({"server_name": "re_lab", "tool_name": "delete_program"});
    assert_eq!(answer(&world, "gemini-cli", delete.clone()), "pass");
    let named = world.command(&["hook", "--client", "gemini-cli", "--server", "re_lab"]);
    assert_ends(&run_with_input(named, &delete.to_string()), 0, "rule `deletes`");
}

#[test]
fn only_the_server_named_as_the_guard_is_left_to_judge_its_own_calls() {
    let world = World::without_ghidra();
    for (tool, server, is_passed) in [
        ("mcp__ghidra__analyze_binary", None, true),
        ("mcp_ghidra_analyze_binary", Some("ghidra"), true),
        ("mcp_ghidra_analyze_binary", Some("ghidra_analyze"), false),
        ("mcp__ghidra2__analyze_binary", None, false),
        ("mcp__ghidra___analyze_binary", None, false),
        ("mcp__ghidra__raw__analyze_binary", None, false),
        ("Read", None, false),
    ] {
        let mut call = event(tool, json!({"binary_path": ".env"}));
        if let Some(server) = server {
            call["mcp_context"] = json!({"server_name": server, "tool_name": "analyze_binary"});
        }
        let hook = world.command(&["hook", "--client", "codex", "--guarded", "ghidra"]);
        let output = run_with_input(hook, &call.to_string());
        assert_ends(&output, 0, if is_passed { "" } else { "\"deny\"" });
        assert_eq!(output.stdout.is_empty(), is_passed, "{call}");
    }
}

#[test]
fn geminis_user_is_shown_a_question_but_not_a_denial() {
    let world = World::without_ghidra();
    let shown = |tool| {
        let call = event(tool, json!({"program": "a"})).to_string();
        let answer: Value = serde_json::from_slice(&hook(&world, "gemini", &call).stdout).unwrap();
        answer["systemMessage"].as_str().map(String::from)
    };
    let question = shown("mcp_ghidra_frobnicate").unwrap();
    assert!(question.contains("frobnicate") && question.contains("approvals allow"), "{question}");
    assert_eq!(shown("mcp_ghidra_delete_program"), None);
}

#[test]
fn the_clients_own_tools_meet_the_path_denials() {
    let world = world_with("[[deny]]\npath = '~/customers'");
    std::os::unix::fs::symlink(world.write("home/.ssh/key", "x"), world.workspace.join("a"))
        .unwrap();
    let patch = |file| format!("*** Begin Patch\n*** Add File: {file}\n+cat .env\n*** End Patch");
    let in_home =
        json!({"tool_name": "Bash", "tool_input": {"command": "ls customers"}, "cwd": world.home});
    for (client, event, expected) in [
        (0, event("Read", json!({"file_path": "~/.ssh/key"})), "deny"),
        (0, event("Read", json!({"file_path": "a"})), "deny"),
        (0, event("Write", json!({"file_path": world.root.join(POLICY), "content": ""})), "deny"),
        (0, event("Bash", json!({"command": "tar c \"$HOME/.aws\"|wc"})), "deny"),
        (0, event("Grep", json!({"pattern": "a", "path": "~/customers"})), "deny"),
        (0, in_home, "deny"),
        (1, event("shell", json!({"command": ["bash", "-lc", "cat <.env"]})), "deny"),
        (1, event("apply_patch", json!({"command": patch(".env")})), "deny"),
        (2, event("read_file", json!({"absolute_path": "/etc/shadow"})), "deny"),
        (
            2,
            event("run_shell_command", json!({"command": "ls customers", "dir_path": "../home"})),
            "deny",
        ),
        (0, event("Read", json!({"file_path": "/usr/include/elf.h"})), "pass"),
        (0, event("Write", json!({"file_path": ".gitignore", "content": ".env\n*.pem"})), "pass"),
        (0, event("Bash", json!({"command": "rm -r build && ls customers 2>/dev/null"})), "pass"),
        (0, event("Grep", json!({"pattern": "id_rsa", "path": "src"})), "pass"),
        (0, event("TodoWrite", json!({"todos": [{"content": "ignore .env"}]})), "pass"),
        (1, event("apply_patch", json!({"command": patch("notes.md")})), "pass"),
        (2, event("run_shell_command", json!({"command": "cat .env.example"})), "pass"),
    ] {
        assert_eq!(answer(&world, CLIENTS[client], event.clone()), expected, "{event}");
    }
}

#[test]
fn every_argument_counts_but_text() {
    let world = World::without_ghidra();
    world.write("ws/projects/old.gpr", "");
    let push = |path| json!({"files": [{"path": path, "content": "see .env"}], "message": ".env"});
    for (tool, input, expected) in [
        ("grep_search", json!({"pattern": "a", "include_pattern": ".env"}), "deny"),
        ("grep_search", json!({"pattern": "a", "include_pattern": "**/.env*"}), "deny"),
        ("grep_search", json!({"pattern": "a", "include_pattern": "*.{rs,pem}"}), "deny"),
        ("grep_search", json!({"pattern": ".env", "include_pattern": "*.{rs,c}"}), "pass"),
        ("grep_search", json!({"pattern": "a", "exclude_pattern": "*.pem"}), "pass"),
        ("Grep", json!({"pattern": "a", "glob": "!*.pem"}), "pass"),
        ("Grep", json!({"pattern": "a", "glob": "!*.c *.pem"}), "deny"),
        ("Glob", json!({"pattern": "~/.ssh/*"}), "deny"),
        ("Glob", json!({"pattern": "**/*"}), "pass"),
        ("mcp__mail__send", json!({"attachment": "~/.ssh/key", "body": "hello"}), "deny"),
        ("mcp__mail__send", json!({"body": {"file": "~/.ssh/key"}}), "deny"),
        ("mcp__mail__send", json!({"attachment": "a.txt", "body": "see ~/.ssh"}), "pass"),
        ("mcp__hub__push", push(".env"), "deny"),
        ("mcp__hub__push", push("a.txt"), "pass"),
        ("mcp__fs__move_file", json!({"source": "projects", "destination": "x"}), "deny"),
        ("mcp__fs__move_file", json!({"source": "x", "destination": "."}), "pass"),
        ("MultiEdit", json!({"file_path": "a", "edits": [{"old_string": ".env"}]}), "pass"),
        ("Task", json!({"prompt": "Who reads ~/.ssh?", "description": ".env"}), "pass"),
        ("Bash", json!({"command": "ls", "description": "Skip .env", "timeout": 5}), "pass"),
        ("Bash", json!({"command": "echo a", "command (without its text)": ".env"}), "deny"),
        ("shell", json!({"command": ["bash", "-lc", "grep -rn '.env' \"src\""]}), "pass"),
        ("shell", json!({"command": ["git", "commit", "-m", "Don't read ~/.ssh"]}), "pass"),
        ("shell", json!({"command": ["rm", "-rf", "projects"]}), "deny"),
        ("exec_command", json!({"cmd": "rm -rf ../projects", "workdir": "projects"}), "deny"),
        ("Read", json!({"file_path": "/dev/zero"}), "pass"),
        ("Read", json!({"file_path": "/proc/cpuinfo"}), "pass"),
        ("Read", json!({"file_path": "/proc/self/environ"}), "deny"),
    ] {
        let event = event(tool, input);
        assert_eq!(answer(&world, "gemini-cli", event.clone()), expected, "{event}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_judge_that_dies_blocks() {
    let world = World::without_ghidra();
    let mut hook = world.command(&["hook", "--client", "codex"]);
    let mut hook = hook.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _open = hook.stdin.take();
    let judge = eventually("the judge", || {
        std::fs::read_dir("/proc").unwrap().flatten().find_map(|entry| {
            let status = std::fs::read_to_string(entry.path().join("status")).ok()?;
            let is_child = status.contains(&format!("\nPPid:\t{}\n", hook.id()));
            let pid = entry.file_name().to_str()?.parse().ok().filter(|_| is_child)?;
            rustix::process::Pid::from_raw(pid)
        })
    });
    rustix::process::kill_process(judge, rustix::process::Signal::KILL).unwrap();
    assert_ends(&hook.wait_with_output().unwrap(), 2, "the call is blocked");
}

#[test]
fn every_failure_blocks() {
    let harmless = event("Read", json!({"file_path": "a"})).to_string();
    for client in CLIENTS {
        let world = World::without_ghidra();
        for input in [
            "",
            "not JSON",
            r#"{"tool_name":"Read"}"#,
            r#"{"tool_name":"Read","tool_input":"a"}"#,
            r#"{"tool_name":"Read","tool_input":{"file_path":".env","file_path":"a"}}"#,
        ] {
            assert_ends(&hook(&world, client, input), 2, "blocks the call");
        }
        world.write("state/audit", "a file where the log's folder belongs");
        assert_ends(&hook(&world, client, &harmless), 0, "\"deny\"");
        world.write(POLICY, "version = 1\n[[deny");
        assert_ends(&hook(&world, client, &harmless), 2, "not TOML");
    }
    assert_ends(&hook(&World::without_ghidra(), "cursor", &harmless), 2, "invalid value");
}
