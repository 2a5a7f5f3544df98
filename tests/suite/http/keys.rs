//! The shared key, from the environment or `.env`.

use super::*;

#[test]
fn nothing_starts_without_a_good_key() {
    let world = World::without_ghidra();
    assert_does_not_start(&world, &[], "token add NAME");
    assert_ends(&world.run(&["proxy", "--http", "--port", "0", "--", "true"]), 2, "needs a key");
    world.write("ws/.env", "# GHMCP_API_KEY=made-up-key-for-tests\nGHMCP_API_KEY=\n");
    assert_does_not_start(&world, &[], "needs a key");

    let world = world.env("GHMCP_API_KEY", format!(" {} ", "k".repeat(15)));
    assert_does_not_start(&world, &[], "at least 16 characters");
    let world = world.env("GHMCP_API_KEY", "k".repeat(16));
    world.listen(&[]).visitor(&"k".repeat(16)).post(LIST, "").is(200);
}

#[test]
fn the_file_is_read_however_it_was_saved() {
    let world = World::without_ghidra();
    let line = format!("\u{feff}GHMCP_API_KEY={KEY}\r\n");
    for file in [
        format!("A=b\nGHMCP_API_KEY={KEY}").into_bytes(),
        format!("export GHMCP_API_KEY = \"{KEY}\"  # the team's\r\n").into_bytes(),
        [b"# caf\xe9\rGHMCP_API_KEY='", KEY.as_bytes(), b"'\r"].concat(),
        line.clone().into_bytes(),
        line.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        line.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        world.write("ws/.env", file);
        world.listen(&[]).visitor(KEY).post(LIST, "").is(200);
    }
    assert_eq!(column(&events(&world, "decision"), "who"), json!(vec!["shared"; 6]));
}

#[test]
fn the_environment_beats_the_file() {
    let world = world_with("");
    world.write("ws/.env", "GHMCP_API_KEY=an-older-made-up-key");
    let daemon = world.listen(&[]);
    daemon.visitor(KEY).post(LIST, "").is(200);
    daemon.visitor("an-older-made-up-key").post(LIST, "").is(401);
}

#[test]
fn no_policy_opens_the_file_that_holds_the_key() {
    let world = World::without_ghidra();
    world.write(POLICY, ALLOW_ALL);
    let explain =
        || stdout(&world.run(&["policy", "explain", "analyze_binary", "binary_path=.env"]));
    world.write("ws/.env", "COLOUR=red");
    assert!(!explain().contains("deny"), "{}", explain());

    world.write("ws/.env", format!("GHMCP_API_KEY={KEY}"));
    assert_has(&explain(), "deny");
    let daemon = world.listen(&[]);
    let answer = daemon.visitor(KEY).post("/api/analyze_binary", r#"{"binary_path": ".env"}"#);
    assert_has(text(&answer.fails(403, "denied")["message"]), "guard-files");
}
