//! Reaching an upstream, and what it is and is not given.

use std::process::{Child, Stdio};

use super::*;
use crate::http::agent::Agent;
use crate::support::stderr;
use crate::support::web::Daemon;

/// The scripted server on a port. It leaves when its stdin closes.
pub(super) struct Listening(Child, pub(super) String);

impl Listening {
    pub(super) fn start(server: &Scripted, transport: &str, era: Era) -> Self {
        let line = server.command_line(transport, era);
        let child = Command::new(&line[0]).args(&line[1..]).stdin(Stdio::piped()).spawn().unwrap();
        let port = eventually("a port", || fs::read_to_string(server.folder.join("port")).ok());
        Self(
            child,
            format!("http://127.0.0.1:{port}/{}", if transport == "sse" { "sse" } else { "mcp" }),
        )
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

fn assert_guards(server: &Scripted, client: &Client) {
    assert_eq!(names(client), ["run"]);
    assert_eq!(client.call("run", json!({"a": [1, null]})).ok(), json!({"got": {"a": [1, null]}}));
    client.call("run", json!({"a": "~/.ssh/id_rsa"})).fails("denied").saying("secret-paths");
    assert_eq!(server.calls(), ["run"]);
}

#[test]
fn a_child_of_either_era_serves_a_client_of_either() {
    for (theirs, clients) in pairs_of_eras() {
        let server = Scripted::new();
        assert_guards(
            &server,
            &Client::start(server.guard_starting_it(TRUSTING, &[], theirs), clients, None),
        );
    }
}

#[test]
fn a_url_gets_the_configured_token_on_each_transport() {
    for (transport, era) in [("http", Era::Legacy), ("http", Era::Stateless), ("sse", Era::Legacy)]
    {
        let server = Scripted::new();
        let listening = Listening::start(&server, transport, era);
        let mut guard = server.guard(TRUSTING, &["--url", &listening.1]);
        guard.env("GHIDRA_GUARD_UPSTREAM_TOKEN", "made-up");
        assert_guards(&server, &Client::start(guard, Era::Stateless, None));
        let sent = server.received().into_iter().filter(|message| message["method"].is_string());
        assert!(sent.map(|m| m["authorization"].clone()).all(|header| header == "Bearer made-up"));
    }
}

#[test]
fn an_event_stream_cannot_send_calls_to_another_origin() {
    let (server, other) = (Scripted::new(), Scripted::new());
    let elsewhere = Listening::start(&other, "sse", Era::Legacy);
    server.world.write("server/endpoint", &elsewhere.1);
    let listening = Listening::start(&server, "sse", Era::Legacy);
    let client =
        Client::start(server.guard(ALLOW_ALL, &["--url", &listening.1]), Era::Legacy, None);
    assert!(
        client.request("tools/list", json!({})).0["error"].to_string().contains("another host")
    );
    assert_eq!(other.got("initialize").len(), 0);
}

#[test]
fn a_child_gets_the_environment_without_our_keys() {
    let world = World::without_ghidra().env("GHMCP_API_KEY", "made-up-key-0123456789");
    let world = world.env("CI_TOKEN", "ggt_made_up").env("THEIR_TOKEN", "theirs");
    let server = Scripted::offering(world, &[tool("run", json!({}))]);
    let seen = server.proxy(ALLOW_ALL, &[]).call("run", json!({"do": "environment"})).ok();
    assert_eq!((&seen["GHMCP_API_KEY"], &seen["CI_TOKEN"]), (&Value::Null, &Value::Null));
    assert_eq!(seen["THEIR_TOKEN"], "theirs");
}

#[test]
fn a_child_gets_the_keys_of_a_store_only_if_that_is_not_the_fleets() {
    let seen_in = |world: World| {
        let world = world.env("AWS_SECRET_ACCESS_KEY", "made-up");
        let server = Scripted::offering(world, &[tool("run", json!({}))]);
        let seen = server.proxy(ALLOW_ALL, &[]).call("run", json!({"do": "environment"})).ok();
        json!([seen["AWS_SECRET_ACCESS_KEY"], seen["GHIDRA_GUARD_DATABASE"]])
    };
    assert_eq!(seen_in(World::without_ghidra()), json!(["made-up", null]));
    let world = World::without_ghidra().env("GHIDRA_GUARD_STORE", "file:///nowhere");
    let world = world.env("GHIDRA_GUARD_DATABASE", "postgres://me:made-up@127.0.0.1:9/db");
    assert_eq!(seen_in(world), json!([null, null]));
}

#[test]
fn a_config_file_puts_several_servers_behind_one_policy_and_log() {
    let (a, b) = (Scripted::new(), Scripted::new());
    let upstream = |name: &str, server: &Scripted| {
        let command = json!(server.command_line("stdio", Era::Legacy));
        format!(
            "[[upstream]]\nname = '{name}'\nprefix = '{name}_'\ncommand = {command}\nenv.WHICH = '{name}'\n"
        )
    };
    let servers = upstream("a", &a) + &upstream("b", &b);
    let policy =
        format!("{ALLOW_ALL}[[deny]]\nname = 'not-b'\nserver = 'b'\ntool = 'run'\nargs.x = 1\n");
    let start = |head: &str| {
        let config = a.world.write("config.toml", format!("version = 1\n{head}\n{servers}"));
        Client::start(a.guard(&policy, &["--config", config.to_str().unwrap()]), Era::Legacy, None)
    };

    let client = start("");
    assert_eq!(names(&client), ["a_run", "b_run"]);
    assert_eq!(client.call("b_run", json!({"do": "environment"})).ok()["WHICH"], "b");
    client.call("a_run", json!({"x": 1})).ok();
    client.call("b_run", json!({"x": 1})).fails("denied").saying("not-b");
    let decided = a.world.log().into_iter().filter(|record| record["event"] == "decision");
    assert_eq!(
        decided.map(|record| record["server"].clone()).collect::<Value>(),
        json!(["b", "a", "b"])
    );

    let client = start("engine = true");
    assert!(
        ["list_programs", "a_run"].iter().all(|name| names(&client).contains(&name.to_string()))
    );
    assert_eq!(client.call("list_programs", json!({})).ok()["programs"], json!([]));
}

#[test]
fn bad_usage_stops_the_start() {
    let world = World::without_ghidra();
    let config = world.write("c.toml", "version = 1\n[[upstream]]\nname = 'a'\ncomand = ['x']\n");
    for (args, saying) in [
        (&["proxy"][..], "either a command or a URL"),
        (&["proxy", "--url", "ftp://127.0.0.1/x"], "http://"),
        (&["proxy", "--profile", "pyghidra", "--", "true"], "did you mean `pyghidra-mcp`"),
        (&["proxy", "--prefix", "a.b", "--", "true"], "a prefix"),
        (&["proxy", "--policy", "strict", "--", "true"], "requires a sandbox"),
        (&["proxy", "--config", config.to_str().unwrap()], "comand"),
    ] {
        let output = world.run(args);
        assert!(output.status.code() == Some(2) && stderr(&output).contains(saying), "{output:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_child_in_a_sandbox_reaches_only_the_policys_folders() {
    let server = Scripted::new();
    let secret = server.world.write("home/.ssh/key", "made up");
    let shared = server.world.write("shared/notes", "shared");
    let python = fs::canonicalize(&*PYTHON).unwrap();
    let read = json!([
        python.ancestors().nth(2),
        std::path::Path::new(&*PYTHON).ancestors().nth(2),
        shared.parent()
    ]);
    let policy = format!("{ALLOW_ALL}[sandbox]\nread = {read}\nwrite = {}\n", json!(server.folder));
    // In hex, so that it is the sandbox that stops it and not a rule.
    let read = |client: &Client, path: &PathBuf| {
        client.call("run", json!({"do": "read", "hex_path": hex::encode(path.to_str().unwrap())}))
    };

    let confined = server.proxy(&policy, &["--sandbox"]);
    assert_eq!(read(&confined, &shared).ok()["read"], "shared");
    read(&confined, &secret).fails("upstream_error").saying("PermissionError");
    assert_eq!(read(&server.proxy(&policy, &[]), &secret).ok()["read"], "made up");
}

#[test]
fn an_argument_that_is_mirrored_in_a_header_is_the_one_that_was_judged() {
    let region = json!({"region": {"type": "string", "x-mcp-header": "Region"}});
    let server = Scripted::offering(World::without_ghidra(), &[tool("run", region)]);
    let listening = Listening::start(&server, "http", Era::Stateless);
    let token = server.world.token(&["agent"]);
    let flags = ["--http", "--port", "0", "--url", &listening.1];
    let daemon = Daemon::start(server.guard(ALLOW_ALL, &flags));
    let agent = |header: Option<&str>| {
        let visitor = daemon.visitor(&token).with("Mcp-Param-Other", "unjudged");
        let visitor = header.iter().fold(visitor, |it, value| it.with("Mcp-Param-Region", value));
        Agent::new(&visitor, Era::Stateless)
    };
    agent(None).request("tools/list", json!({}));
    for header in [None, Some("west")] {
        assert_eq!(agent(header).call("run", json!({"region": "é"})).0["error"]["code"], -32020);
    }
    agent(Some("=?base64?w6k=?=")).call("run", json!({"region": "é"})).ok();
    let sent = server.received().pop().unwrap();
    assert_eq!(sent["mcp-param-region"], "=?base64?w6k=?=");
    assert!(sent["mcp-param-other"].is_null() && server.calls() == ["run"]);
}

#[test]
fn over_http_too_the_first_client_gets_instructions_and_no_empty_list() {
    let server = Scripted::new();
    server.greet_with(json!({"instructions": "Open a file."}));
    let token = server.world.token(&["agent"]);
    let listen = |upstream: &[&str]| {
        Daemon::start(server.guard(ALLOW_ALL, &[&["--http", "--port", "0"], upstream].concat()))
    };
    let listening = Listening::start(&server, "http", Era::Legacy);
    let daemon = listen(&["--url", &listening.1]);
    let welcome =
        Agent::new(&daemon.visitor(&token), Era::Stateless).request("server/discover", json!({}));
    assert!(welcome.0["result"]["instructions"].as_str().unwrap().ends_with("Open a file."));

    let daemon = listen(&["--", "no-such-server"]);
    let error = daemon.stranger().get("/openapi.json").fails(502, "upstream_error").to_string();
    assert!(error.contains("has not listed") && !error.contains("no-such-server"), "{error}");
}
