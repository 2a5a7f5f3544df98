//! A caller's team in tokens, rules, grants, memory and the log.

use super::*;

const UPLOAD: &str = "upload_binary filename=a content_base64=AAEC";

#[test]
fn bad_teams_are_refused() {
    let world = world_with("");
    let command = |line: &str| world.run(&Vec::from_iter(line.split(' ')));
    for name in ["Red", "..", "a/b", "*"] {
        assert_ends(&command(&format!("token add a --team {name}")), 1, "small letters");
        assert_ends(&command(&format!("call list_uploads --team {name}")), 2, "small letters");
    }
    assert_ends(&command("token add a --team red --team blue"), 1, "a caller is in one team");
    assert_ends(&command("serve --http --team red"), 2, "cannot be used with");
    for (config, fault) in [
        ("team_engines = 0", "from 1 to 1000"),
        ("[[team]]\nname = 'Red'\nscripts = 'a'", "small letters"),
        ("team = [{ name = 'a', scripts = 'a' }, { name = 'a', scripts = 'b' }]", "there twice"),
    ] {
        world.write(CONFIG, format!("version = 1\n{config}"));
        assert_ends(&command("status"), 2, fault);
    }
    world.write(CONFIG, "version = 1");
    world.write(POLICY, format!("{ALLOW_ALL}[[deny]]\nteam = 'Red'"));
    assert_ends(&command("policy check"), 1, "no team has a capital");
}

#[test]
fn a_name_is_one_callers_in_each_team_and_an_approvers_alone() {
    let world = world_with("");
    let version = || {
        let file = fs::read_to_string(world.root.join("state/tokens.json")).unwrap();
        file.parse::<Value>().unwrap()["v"].clone()
    };
    world.token(&["reviewer", "--approver"]);
    assert_eq!(version(), 1);
    let (_daemon, [red, blue, _]) = serve(&world);
    assert_eq!(version(), 2);
    for taken in
        [&["ADA", "--team", "red"][..], &["ada", "--approver"], &["reviewer", "--team", "a"]]
    {
        assert_ends(&world.run(&[&["token", "add"], taken].concat()), 1, "already a token");
    }
    run(&world, "token revoke ada --team red");
    assert_eq!([&red, &blue].map(|it| call(it, "list_uploads", json!({})).status), [401, 200]);
    run(&world, "token revoke ada");
    assert_ends(&world.run(&["token", "revoke", "ada"]), 1, "the one with `--team blue`");
}

#[test]
fn the_team_is_a_condition_and_is_in_the_log() {
    let rule = "[[deny]]\nname = 'red-reads'\nteam = 'r*'\neffect = 'import'\n";
    let test = "[[test]]\ntool = 'analyze_binary'\nargs.binary_path = 'a'\n";
    let world =
        world_with(&format!("{rule}{test}team = 'red'\nexpect = 'deny'\n{test}expect = 'allow'"));
    let (_daemon, callers) = serve(&world);
    assert_eq!(callers.each_ref().map(|it| upload(it, "a", "a").status), [403, 200, 200]);
    assert_has(
        &run(&world, &format!("policy explain {UPLOAD} --team red")),
        "deny by rule `red-reads`",
    );
    assert_eq!(column(&events(&world, "decision"), "team"), json!(["red", "blue", null]));

    let shown = run(&world, "audit show --team blue");
    assert!(shown.contains("blue/ada upload_binary") && !shown.contains("red"), "{shown}");
    let report: Value = run(&world, "audit report --json").parse().unwrap();
    let reported = report["callers"].as_object().unwrap().keys();
    assert_eq!(Vec::from_iter(reported), ["ada", "blue/ada", "red/ada"]);
    let exported =
        |format: &str| run(&world, &format!("audit export --team red --format {format}"));
    assert!(exported("csv").lines().skip(1).all(|row| row.ends_with(",red")));
    assert_has(&exported("ecs"), r#""organization":{"name":"red"}"#);
    assert_has(&exported("ocsf"), r#""tenant_uid":"red""#);

    world.write("ws/new.toml", format!("{ALLOW_ALL}{}", rule.replace("r*", "blue")));
    let replayed = run(&world, "policy replay new.toml --json");
    let changes = Value::from_iter(replayed.lines().map(|line| line.parse::<Value>().unwrap()));
    assert_eq!(
        [column(&changes, "team"), column(&changes, "now")],
        [json!(["red", "blue"]), json!(["allow", "deny"])]
    );
    assert_has(&run(&world, "policy suggest --team blue"), "team = \"blue\"");
}

#[test]
fn grants_and_memory_are_not_shared_with_a_namesake() {
    let world = world_with(
        "[[ask]]\ntool = 'upload_binary'\n\
         [[deny]]\ntool = 'list_uploads'\nafter.tool = 'upload_binary'",
    );
    let (_daemon, callers) = serve(&world);
    let question = upload(&callers[0], "a", "a").fails(403, "approval_required");
    assert_has(&run(&world, "approvals list --json"), "`ada` of the team `red` asks");
    run(&world, &format!("approvals allow {} --session", text(&question["details"]["id"])));
    assert_eq!(callers.each_ref().map(|it| upload(it, "a", "a").status), [200, 403, 403]);

    let lists = || callers.each_ref().map(|it| call(it, "list_uploads", json!({})).status);
    assert_eq!(lists(), [403, 200, 200]);
    run(&world, "forget ada");
    run(&world, "forget ada --team blue");
    assert_eq!(lists(), [403, 200, 200]);
    run(&world, "forget ada --team red");
    assert_eq!(lists(), [200; 3]);
}

#[test]
fn an_approver_is_shown_the_metrics_of_their_teams() {
    let world = world_with("");
    let (daemon, callers) = serve(&world);
    callers.iter().for_each(|caller| _ = upload(caller, "a", "a").is(200));
    let sees = |name: &str, teams: &[&str]| {
        let page =
            daemon.visitor(&world.token(&[&[name, "--approver"], teams].concat())).get("/metrics");
        assert_eq!(page.body.matches("# TYPE ghidra_guard_calls_total").count(), 1);
        [r#",team="red""#, r#",team="blue""#, ""]
            .map(|label| page.body.contains(&format!(r#"verdict="allow"{label}}} 1"#)))
    };
    assert_eq!(sees("a", &["--team", "red"]), [true, false, false]);
    assert_eq!(sees("b", &[]), [false, false, true]);
    assert_eq!(sees("c", &["--team", "*"]), [true; 3]);
}

#[test]
fn the_command_line_works_on_a_teams_project_with_or_without_its_server() {
    let world = world_with("");
    run(&world, &format!("call {UPLOAD} --team red"));
    assert!(folder(&world, "red").join("samples/a").is_file());
    assert!(world.workspace.join("projects/.gitignore").is_file());
    let (_daemon, callers) = serve(&world);
    let count = |caller| rows(&call(caller, "list_uploads", json!({})).is(200)["uploads"]).len();
    assert_eq!(callers.each_ref().map(count), [1, 0, 0]);
    run(&world, &format!("call {UPLOAD} --team blue"));
    assert_eq!(callers.each_ref().map(count), [1, 1, 0]);
    assert_has(&run(&world, "status --team blue"), "team      blue");
}

#[test]
fn a_team_is_not_set_up_under_a_policy_that_is_not_the_one_in_force() {
    let world = world_with("[[deny]]\neffect = 'import'");
    let (_daemon, [red, ..]) = serve(&world);
    let policy = world.root.join(POLICY);
    let written = fs::read(&policy).unwrap();
    fs::remove_file(&policy).unwrap();
    assert_has(text(&upload(&red, "a", "a").fails(500, "error")["message"]), "team's project");
    fs::write(&policy, written).unwrap();
    upload(&red, "a", "a").fails(403, "denied");
}

#[test]
fn a_server_without_an_engine_has_no_teams() {
    let world = world_with("");
    world.write(CONFIG, "version = 1\nengine = false");
    let (_daemon, [red, _, nobodys]) = serve(&world);
    let code = || json!({"code": "1"});
    assert_has(text(&call(&red, "run_code", code()).fails(403, "denied")["message"]), "kept apart");
    call(&nobodys, "run_code", code()).is(200);
}
