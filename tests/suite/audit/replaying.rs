//! `policy replay` and `policy suggest`.

use super::*;

const OBSERVE: &str = "version = 1\nextends = 'default'\nmode = 'observe'\n";

/// Each change as `tool was now`.
fn replayed(world: &World, policy: &str) -> Vec<String> {
    let file = world.write("new.toml", policy);
    let changes = json_lines(world, &["policy", "replay", "--json", file.to_str().unwrap()]);
    let words = |change: &Value| format!("{} {} {}", change["tool"], change["was"], change["now"]);
    changes.iter().map(|change| words(change).replace('"', "")).collect()
}

#[test]
fn replay_lists_what_would_change_and_nothing_else() {
    let world = after_a_days_work();
    for (rules, changes) in [
        ("", &[][..]),
        ("[[deny]]\ntool = 'decompile_function'", &["get-decompilation allow deny"]),
        ("[[ask]]\nprogram = '/lib/*'\neffect = 'read'", &["get-decompilation allow ask"]),
        ("[[deny]]\npath = './*.bin'", &["import-file allow deny"]),
        ("[[deny]]\nargs.comment = '*parser'", &["set-comment allow deny"]),
        ("[[ask]]\nname = 'deletes'\neffect = 'delete'", &["delete-structure deny ask"]),
        ("[[deny]]\nwho = 'mallory'\neffect = 'script'", &["run-script ask deny"; 2]),
    ] {
        assert_eq!(replayed(&world, &format!("{DEFAULT}{rules}")), changes, "{rules}");
    }
    let text = output(&world, &["policy", "replay", "read-only", "--who", "mallory"]);
    assert_has(&text, &["allow -> deny by ", "calls: 5 (3 changed, 0 undetermined, 2 the same)"]);
    assert_inert(&text);
    assert_ends(&world.run(&["policy", "replay", "missing.toml"]), 2, "missing.toml");
}

#[test]
fn replay_does_not_guess_at_what_was_masked() {
    let (server, key) = (upstream(), format!("ghp_{:036}", 7));
    let client = server.proxy(DEFAULT, &[]);
    client.call("set-comment", json!({"programPath": "app", "comment": key})).ok();
    client.call("get-decompilation", json!({"programPath": key})).ok();
    let under = |rules| replayed(&server.world, &format!("{DEFAULT}[[deny]]\n{rules}"));
    let unnamed = "get-decompilation allow undetermined";
    assert_eq!(under("args.comment = 'ghp_*'"), ["set-comment allow undetermined", unnamed]);
    assert_eq!(under("effect = 'edit'"), ["set-comment allow deny", unnamed]);
}

#[test]
fn a_path_that_is_a_key_is_judged_masked_and_replayed() {
    let server = Scripted::offering(World::without_ghidra(), &[tool("put", json!({}))]);
    let trusting = format!("{DEFAULT}[[allow]]\nname = 'unfamiliar'\neffect = 'unknown'\n");
    let client = server.proxy(&trusting, &[]);
    let put = |key: &str| client.call("put", json!({"files": {key: 1}}));
    put("~/.ssh/id_ed25519").fails("denied").saying("secret-paths");
    put("../policy.toml").fails("denied").saying("guard-files");
    put("password=hunter2.key").fails("denied");
    client.call("put", json!({"password=hunter2.key": 1})).fails("denied");
    put("drafts/a.c").ok();
    put("token=hunter2").ok();
    put(&format!("{}drafts/a.c", "a ".repeat(600))).ok();
    assert_eq!(server.calls().len(), 3);
    assert!(!json!(server.world.log()).to_string().contains("hunter2"));

    let mut changes = replayed(&server.world, &format!("{trusting}[[deny]]\npath = './drafts'"));
    changes.retain(|change| change.starts_with("put allow"));
    assert_eq!(changes, ["put allow deny", "put allow undetermined", "put allow undetermined"]);
}

#[test]
fn a_suggested_policy_allows_what_was_done_and_no_more() {
    let server = upstream();
    let world = &server.world;
    assert_ends(&world.run(&["policy", "suggest"]), 1, "--policy observe");
    for file in ["ws/a[1].bin", "ws/a1.bin", "ws/.env"] {
        world.write(file, "made up");
    }
    let odd = "a*\"\n[[allow]]\u{202e}";
    let done = [
        ("import-file", json!({"path": "a[1].bin"})),
        ("get-decompilation", json!({"programPath": "/app"})),
        ("set-comment", json!({"programPath": odd, "comment": HOSTILE})),
        ("run-script", json!({"programPath": "/app", "code": "print(1)"})),
    ];
    let secret = ("import-file", json!({"path": ".env"}));
    let delete = ("delete-structure", json!({"programPath": "/app"}));
    let observed = server.proxy(OBSERVE, &[]);
    for (tool, args) in done.iter().chain([&secret, &delete]) {
        observed.call(tool, args.clone()).ok();
    }
    drop(observed);

    let policy = output(world, &["policy", "suggest"]);
    assert_inert(&policy);
    assert!(policy.matches("[[test]]").count() >= 4, "{policy}");
    assert_eq!(replayed(world, &policy), ["import-file allow deny", "delete-structure allow ask"]);

    let client = server.proxy(&policy, &["--unattended"]);
    for (tool, args) in &done {
        client.call(tool, args.clone()).ok();
    }
    client.call(delete.0, delete.1).fails("approval_required");
    for (tool, args) in [
        secret,
        ("import-file", json!({"path": "a1.bin"})),
        ("get-decompilation", json!({"programPath": "/other"})),
        ("set-comment", json!({"programPath": "/app", "comment": "c"})),
        ("set-comment", json!({"programPath": odd.replace('*', "b"), "comment": "c"})),
        ("run-script", json!({"programPath": "/app", "code": "print(2)"})),
    ] {
        client.call(tool, args).fails("denied");
    }
    server.proxy(&policy, &["--as", "eve"]).call(done[1].0, done[1].1.clone()).fails("denied");
}

#[test]
fn a_layer_is_replayed_on_the_policy_in_force() {
    let (world, layer) = (after_a_days_work(), "version = 1\n[[deny]]\npath = './*.bin'");
    assert_eq!(replayed(&world, layer), ["import-file allow deny"]);

    world.write(
        crate::guard::POLICY,
        format!("{DEFAULT}[[ask]]\nname = 'deletes'\neffect = 'delete'"),
    );
    assert_eq!(replayed(&world, layer), ["import-file allow deny", "delete-structure deny ask"]);
    assert_eq!(replayed(&world, DEFAULT), [""; 0]);
    world.write("home/.config/ghidra-guard/config.toml", "version = 1\npolicy = 'default'");
    assert_eq!(replayed(&world, layer), ["import-file allow deny"]);
}

#[test]
fn a_call_over_a_limit_reads_as_denied_by_it_and_replays_the_same() {
    let limit = "[[limit]]\nname = 'few'\neffect = 'import'\nrate = '1/hour'";
    let world = crate::guard::world_with(limit);
    let client = world.serve(&[]);
    crate::guard::upload(&client, "a").ok();
    crate::guard::upload(&client, "b").fails("rate_limited");
    assert_has(&output(&world, &["audit", "show", "--verdict", "deny"]), &["[limit few]"]);
    assert_has(&output(&world, &["audit", "report"]), &["over the limit few"]);
    assert_has(&output(&world, &["audit", "export", "--format", "csv"]), &[",deny,,few,"]);
    assert_eq!(replayed(&world, &format!("{DEFAULT}{limit}")), [""; 0]);
    assert_eq!(replayed(&world, "version = 1\ndefault = 'deny'"), ["upload_binary allow deny"]);
}
