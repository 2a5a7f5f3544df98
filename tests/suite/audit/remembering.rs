//! `after` across processes, and in the commands that read the log.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;
use crate::guard::hook::{answer, event};

const RULES: &str = "
[[deny]]
name = 'no-edits-after-customer-code'
effect = 'edit'
after = { origin = './customer' }

[[deny]]
name = 'look-first'
effect = 'import'
except.after = { tool = 'get-decompilation', program = 'a' }

[[ask]]
name = 'reads-after-edits'
effect = 'read'
after = { effect = 'edit', except.program = 'b' }
";

fn replay(world: &World, rules: &str, filter: &[&str]) -> Vec<Value> {
    let file = world.write("new.toml", format!("{DEFAULT}{rules}"));
    json_lines(world, &[&["policy", "replay", "--json", file.to_str().unwrap()], filter].concat())
}

#[test]
fn replay_gives_the_verdicts_that_were_given_live() {
    let server = upstream();
    let world = &server.world;
    for file in ["ws/customer/fw", "ws/app"] {
        world.write(file, "made up");
    }
    let callers = ["alice", "bob"];
    let clients = callers
        .map(|who| server.proxy(&format!("{DEFAULT}{RULES}"), &["--as", who, "--unattended"]));
    let steps = prop::collection::vec((0..2_usize, 0..10_u8, any::<bool>(), any::<bool>()), 150);
    let steps = steps.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    for (caller, what, first, yes) in steps {
        let (client, program) = (&clients[caller], if first { "a" } else { "b" });
        match what {
            0..4 => {
                let read = || client.call("get-decompilation", json!({"programPath": program}));
                let asked = read();
                if asked.0["result"]["isError"] == true
                    && asked.0.to_string().contains("approval_required")
                {
                    let id = asked.fails("approval_required").details["id"].clone();
                    let answer = if yes { "allow" } else { "deny" };
                    output(world, &["approvals", answer, id.as_str().unwrap(), "--as", "carol"]);
                    read();
                }
            }
            4..7 => drop(client.call("set-comment", json!({"programPath": program}))),
            7..9 => {
                client.call(
                    "import-file",
                    json!({"path": if first { "customer/fw" } else { "app" }}),
                );
            }
            _ => drop(output(world, &["forget", callers[caller]])),
        }
    }
    drop(clients);

    let log = world.log();
    for rule in ["no-edits-after-customer-code", "look-first", "reads-after-edits"] {
        assert!(log.iter().any(|record| record["rule"] == rule), "{rule} never came up");
    }
    assert_eq!(replay(world, RULES, &[]), [Value::Null; 0]);
    // Another hash, so that the records' own word on what they meet is not taken.
    assert_eq!(replay(world, &format!("{RULES}\n[[deny]]\nwho = 'nobody'"), &[]), [Value::Null; 0]);
    assert_ne!(replay(world, "", &[]), [Value::Null; 0]);
}

#[test]
fn replay_tries_an_after_on_a_past_that_had_none() {
    let world = after_a_days_work();
    let rule = "[[deny]]\neffect = 'edit'\nafter.origin = '*.bin'\n";
    // The import that it is about is not among the chosen calls.
    let changes = replay(&world, rule, &["--tool", "set-comment"]);
    let [change] = &changes[..] else { panic!("{changes:#?}") };
    assert_eq!([&change["who"], &change["now"]], ["alice", "deny"]);
    assert_has(change["note"].as_str().unwrap(), &["after the call", "`import-file`"]);

    // What would have been denied would not have been seen.
    let without_import = format!("{rule}[[deny]]\ntool = 'import-file'");
    assert_eq!(replay(&world, &without_import, &["--tool", "set-comment"]), [Value::Null; 0]);
}

#[test]
fn what_the_hook_has_let_a_client_read_counts_until_it_is_forgotten() {
    let world = World::without_ghidra();
    world.write("home/.config/ghidra-guard/policy.toml", "version = 1\nextends = 'confidential'");
    world.write("ws/customer/notes", "made up");
    let explain = || output(&world, &["policy", "explain", "send_mail", "to=someone"]);
    let run = |command| answer(&world, "claude-code", event("Bash", json!({"command": command})));
    assert_eq!(run("cat README"), "pass");
    assert_has(&explain(), &["verdict: ask"]);

    assert_eq!(run("cat customer/notes"), "pass");
    assert_has(&explain(), &["verdict: deny by rule `no-way-out-after-confidential`", "of `Bash`"]);

    output(&world, &["forget", "local"]);
    assert_has(&explain(), &["verdict: ask"]);
    assert_has(&output(&world, &["audit", "show"]), &["cleared the past of local"]);

    // The client asks its own user about this, and may get a yes.
    let script =
        json!({"program": "app", "script_name": "A.java", "script_args": ["customer/notes"]});
    world.write("home/ghidra_scripts/A.java", "// made up");
    let asked = answer(&world, "claude-code", event("mcp__ghidra__run_ghidra_script", script));
    assert_has(&asked, &["ask"]);
    assert_has(&explain(), &["verdict: deny", "of `run_ghidra_script`"]);
}
