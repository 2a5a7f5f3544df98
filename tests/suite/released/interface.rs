//! Tools, commands, routes, metrics, error kinds, settings and variables.

use std::io::{self, BufRead, BufReader};
use std::process::Stdio;

use regex::Regex;
use serde_json::Map;

use super::compare::{assert_keeps, without_wording};
use super::*;
use crate::guard::{assert_ends, world_with};
use crate::support::web::Daemon;

type Taking = fn(&Release) -> Value;

/// Each snapshot's file, and how it is taken of the built command.
pub const SNAPSHOTS: [(&str, Taking); 4] = [
    ("tools.json", tools),
    ("commands.json", commands),
    ("http.json", http),
    ("errors.json", errors),
];

#[track_caller]
fn assert_kept(name: &str) {
    let (_, take) = SNAPSHOTS.iter().find(|(file, _)| *file == name).unwrap();
    for release in Release::all() {
        assert_keeps(&release.json(name), &take(&release));
    }
}

#[test]
fn every_tool_keeps_its_arguments_results_and_annotations() {
    assert_kept("tools.json");
}

#[test]
fn every_command_keeps_its_flags() {
    assert_kept("commands.json");
}

#[test]
fn every_route_and_metric_is_still_there() {
    assert_kept("http.json");
}

#[test]
fn every_kind_of_error_keeps_its_name_and_status() {
    assert_kept("errors.json");
}

#[test]
fn a_config_file_with_every_key_loads() {
    for release in Release::all() {
        let world = release.world();
        let load = || world.run(&["token", "list", "--config", "../given/config.toml"]);
        assert_ends(&load(), 0, "laptop");
        // Loading shows that a key is known only while an unknown one is refused.
        let config = fs::read_to_string(world.root.join("given/config.toml")).unwrap();
        world.write("given/config.toml", format!("made_up = 1\n{config}"));
        assert_ends(&load(), 2, "made_up");
    }
}

#[test]
fn every_variable_is_still_read() {
    for release in Release::all() {
        for (name, probe) in release.given("variables.toml").as_object().unwrap() {
            let world = World::without_ghidra();
            let rooted =
                |value: &Value| text(value).replace("{root}", world.root.to_str().unwrap());
            let line = probe["run"].as_str().unwrap_or("token list");
            let mut command = world.command(&Vec::from_iter(line.split(' ')));
            for (other, value) in probe["with"].as_object().into_iter().flatten() {
                command.env(other, rooted(value));
            }
            if let Some(file) = probe["file"].as_str() {
                world.write(file, "made up");
            }
            command.env(name, rooted(&probe["value"]));
            let shown = probe["shows"].as_str().unwrap_or(name);
            let said = first_words(command);
            assert!(said.contains(shown), "{name}: no {shown:?} in:\n{said}");
        }
    }
}

/// What a command prints until it ends or listens.
fn first_words(mut command: Command) -> String {
    let (reader, writer) = io::pipe().unwrap();
    command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
    let mut child = command.spawn().unwrap();
    drop(command);
    let (mut reader, mut said) = (BufReader::new(reader), String::new());
    while !said.contains("listening on") && reader.read_line(&mut said).unwrap() > 0 {}
    child.kill().and_then(|()| child.wait()).unwrap();
    said
}

/// Ours, and the user's own.
fn tools(release: &Release) -> Value {
    let world = release.give(World::without_ghidra());
    let tools = serve_with_own_tool(&world).tools();
    tools.iter().map(|tool| (text(&tool["name"]), without_wording(tool))).collect()
}

fn commands(_: &Release) -> Value {
    let (world, mut found) = (World::without_ghidra(), Map::new());
    let mut pending = vec!["ghidra-guard".to_owned()];
    while let Some(name) = pending.pop() {
        let help = output(&world, &Vec::from_iter(name.split(' ').skip(1).chain(["-h"])));
        let (command, below) = read_help(&help);
        pending.extend(below.iter().rev().map(|below| format!("{name} {below}")));
        found.insert(name, command);
    }
    found.into()
}

/// A command's flags and numbered arguments, and the names of the commands below it.
fn read_help(help: &str) -> (Value, Vec<String>) {
    let regex = |pattern| Regex::new(pattern).unwrap();
    let help = regex(r"\n {8,}").replace_all(help, "  ");
    let flag = regex(r"^ +(?:(-\w), )?(--[\w-]+)( <)?");
    let (default, choices) = (regex(r"\[default: +(\S+)\]"), regex(r"\[possible +values:(.*?)\]"));
    let (mut takes, mut required, mut below) = (Map::new(), Vec::new(), Vec::new());
    let (mut section, mut position) = ("", 0);
    for line in help.lines() {
        let word = line.split_whitespace().next().unwrap_or_default();
        let (name, mut entry) = if !line.starts_with(' ') {
            section = word;
            let flags = line.split(' ').filter(|word| word.starts_with("--"));
            required.extend(flags.filter(|_| section == "Usage:").map(str::to_owned));
            continue;
        } else if section == "Commands:" {
            below.extend((word != "help").then(|| word.to_owned()));
            continue;
        } else if section == "Arguments:" {
            position += 1;
            required.extend(word.starts_with('<').then(|| position.to_string()));
            (position.to_string(), json!({"repeats": word.ends_with("...")}))
        } else if let Some(flag) = flag.captures(line) {
            let mut entry = json!({"has_value": flag.get(3).is_some()});
            flag.get(1).into_iter().for_each(|short| entry["short"] = short.as_str().into());
            (flag[2].to_owned(), entry)
        } else {
            continue;
        };
        if let Some(default) = default.captures(line) {
            entry["default"] = default[1].into();
        }
        if let Some(choices) = choices.captures(line) {
            entry["choices"] = choices[1].split(',').map(str::trim).collect();
        }
        takes.insert(name, entry);
    }
    (json!({"takes": takes, "required": required}), below)
}

fn http(release: &Release) -> Value {
    let world = world_with("[[ask]]\nname = 'asked'\nargs.filename = 'asked'");
    let tokens = [world.token(&["caller"]), world.token(&["approver", "--approver"])];
    let daemon = world.listen(&["--unattended"]);
    let [caller, approver] = tokens.map(|token| daemon.visitor(&token));
    let asked = caller.post("/api/upload?filename=asked", "a").fails(403, "approval_required");
    daemon.stranger().get("/metrics").is(401);

    let mut routes = Map::new();
    for (route, probe) in release.given("routes.toml").as_object().unwrap() {
        let visitor = match text(&probe["as"]) {
            "caller" => caller.clone(),
            "approver" => approver.clone(),
            _ => daemon.stranger(),
        };
        let visitor = (visitor.with("Content-Type", "application/json"))
            .with("Accept", "application/json, text/event-stream");
        let (method, path) = route.split_once(' ').unwrap();
        let path = path.replace("{id}", text(&asked["details"]["id"]));
        let body = probe["body"].as_str().unwrap_or_default();
        routes.insert(
            route.clone(),
            visitor.begin(method, &path, body).start_of_answer().status.into(),
        );
    }

    // These have every form of an argument, where MCP's schemas have the commoner one.
    let paths = daemon.stranger().get("/openapi.json").is(200)["paths"].take();
    let bodies = paths.as_object().unwrap().iter().map(|(path, operations)| {
        let body = &operations["post"]["requestBody"]["content"]["application/json"]["schema"];
        (path, without_wording(body))
    });
    let metrics = metrics(&caller.get("/metrics").body);
    json!({"routes": routes, "metrics": metrics, "bodies": Value::from_iter(bodies)})
}

/// The names of each series' labels.
fn metrics(page: &str) -> Value {
    let label = Regex::new(r#"(\w+)=""#).unwrap();
    let samples = page.lines().filter(|line| !line.starts_with('#') && !line.is_empty());
    let series = |line: &str| {
        let labels = label.captures_iter(line).map(|label| label[1].to_owned());
        (line.split(['{', ' ']).next().unwrap().to_owned(), Value::from_iter(labels))
    };
    samples.map(series).collect()
}

/// The profile gives an upstream's failure whichever kind it spells.
fn errors(release: &Release) -> Value {
    let server = Scripted::offering(release.give(World::without_ghidra()), &pinned_tools());
    let token = server.world.token(&["caller"]);
    let flags = ["--profile", "../given/profile.toml", "--http", "--port", "0"];
    let daemon = Daemon::start(proxy_command(&server, &flags));
    let profile = release.given("profile.toml");
    let kinds = profile["errors"].as_object().unwrap().keys().filter(|key| *key != "hide");
    let status = |kind: &String| {
        let result = json!({"isError": true, "content": [{"type": "text", "text": kind}]});
        let call = json!({"do": "answer", "result": result}).to_string();
        let answer = daemon.visitor(&token).post("/api/run", call);
        answer.fails(answer.status, kind);
        (kind.clone(), answer.status)
    };
    kinds.map(status).collect()
}
