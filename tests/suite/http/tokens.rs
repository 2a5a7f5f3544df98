//! Named tokens.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

fn listed(world: &World) -> Value {
    serde_json::from_str(&stdout(&world.run(&["token", "list", "--json"]))).unwrap()
}

#[test]
fn a_token_is_printed_alone_and_kept_nowhere() {
    let world = World::without_ghidra();
    let printed = stdout(&world.run(&["token", "add", "ci", "--expires", "90d"]));
    let token = printed.strip_suffix('\n').unwrap();
    assert!(token.len() == 68 && token.starts_with("ggt_"), "{printed}");
    world.token(&["reviewer", "--approver", "--expires", "2999-01-31"]);
    world.listen(&[]).visitor(token).post(LIST, "").is(200);

    let tokens = listed(&world);
    assert_eq!(column(&tokens, "role"), json!(["caller", "approver"]));
    assert_eq!(tokens[1]["expires"], "2999-01-31T00:00:00Z");
    assert_ends(&world.run(&["token", "list"]), 0, "reviewer  approver");
    assert_eq!(column(&events(&world, "token"), "name"), json!(["ci", "reviewer"]));
    for file in walkdir::WalkDir::new(&world.root).into_iter().flatten() {
        assert!(!fs::read_to_string(file.path()).unwrap_or_default().contains(&token[4..]));
    }
    let mode = world.root.join("state/tokens.json").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);
}

#[test]
fn bad_names_and_times_are_refused() {
    let world = World::without_ghidra();
    world.token(&["ci"]);
    let token = |args: &[&str]| world.run(&[&["token"], args].concat());
    assert_ends(&token(&["add", "CI"]), 1, "already a token named `ci`");
    assert_ends(&token(&["add", "a*"]), 2, "letters, digits");
    assert_ends(&token(&["add", "shared"]), 2, "without a token of their own");
    assert_ends(&token(&["add", "a", "--expires", "2001-01-01"]), 2, "not in the future");
    assert_ends(&token(&["add", "a", "--expires", "soon"]), 2, "`90d`");
    assert_ends(&token(&["revoke", "other"]), 1, "no token is named `other`");
    assert_eq!(column(&listed(&world), "name"), json!(["ci"]));
}

#[test]
fn adding_revoking_and_expiring_need_no_restart() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let [revoked, kept] = ["a", "b"].map(|name| daemon.visitor(&world.token(&[name])));
    revoked.post(LIST, "").is(200);
    assert_ends(&world.run(&["token", "revoke", "a"]), 0, "Revoked");
    revoked.post(LIST, "").is(401);

    let brief = daemon.visitor(&world.token(&["brief", "--expires", "1ms"]));
    eventually("the token expires", || brief.post(LIST, "").status == 401);
    assert_has(&events(&world, "login_failed").to_string(), "`brief` has expired");
    assert_eq!(column(&listed(&world), "expired"), json!([false, true]));
    kept.post(LIST, "").is(200);
}

#[test]
fn a_file_that_cannot_be_read_admits_no_one() {
    let world = World::without_ghidra();
    let token = world.token(&["a"]);
    let daemon = world.listen(&[]);
    let file = world.root.join("state/tokens.json");
    let good = fs::read(&file).unwrap();
    fs::write(&file, "{").unwrap();
    daemon.visitor(&token).post(LIST, "").is(401);
    assert_does_not_start(&world, &[], "tokens.json");
    assert_ends(&world.run(&["token", "add", "b"]), 1, "tokens.json");
    fs::write(&file, good).unwrap();
    daemon.visitor(&token).post(LIST, "").is(200);
}

#[test]
fn the_name_is_who_in_policy_limits_and_log() {
    let world = world_with(
        "[[deny]]\nname = 'guests'\nwho = 'guest-*'\neffect = 'import'\n\
         [[limit]]\nname = 'lists'\ntool = 'list_uploads'\nrate = '1/hour'",
    );
    let daemon = world.listen(&["--as", "operator"]);
    let [guest, staff] = ["guest-1", "staff"].map(|name| daemon.visitor(&world.token(&[name])));
    upload(&guest, "a", "a").fails(403, "denied");
    upload(&staff, "a", "a").is(200);
    Agent::new(&guest, Era::Stateless).call("list_uploads", json!({})).ok();
    let limited = guest.post(LIST, "");
    limited.fails(429, "rate_limited");
    assert!(limited.header("retry-after").unwrap().parse::<u32>().unwrap() > 0);
    Agent::new(&staff, Era::Legacy).call("list_uploads", json!({})).ok();

    let decisions = events(&world, "decision");
    assert_eq!(
        column(&decisions, "who"),
        json!(["guest-1", "staff", "guest-1", "guest-1", "staff"])
    );
    assert_eq!(column(&decisions, "transport"), json!(["api", "api", "http", "api", "http"]));
}
