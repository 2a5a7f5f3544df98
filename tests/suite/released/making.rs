//! Writes a release's files. `tests/fixtures/released/README.md` says when and how.

use std::collections::BTreeSet;
use std::io::Write;

use super::*;
use crate::guard::assert_ends;
use crate::tools::lab::{eventually, projects};

/// The files hold the paths that they were made under.
const ROOT: &str = "/tmp/example";
const EVENTS: &str =
    "approval connection decision login_failed malformed outcome pin policy restore token torn";

#[test]
#[ignore = "writes the fixtures of the release that RELEASE names"]
fn write_the_files_of_a_release() {
    let release = Release::named(&std::env::var("RELEASE").unwrap());
    fs::create_dir(release.written("")).expect("a release's files are written once");
    let save = |name: &str, value: Value| {
        fs::write(release.written(name), lines(&value, 0) + "\n").unwrap()
    };
    for (name, take) in interface::SNAPSHOTS {
        save(name, take(&release));
    }

    let server = Scripted::offering(release.give(neutral_world()), &pinned_tools());
    let world = &server.world;
    edit_programs(world);
    save("history.json", stored::histories(world));
    eventually("the engine has gone", || output(world, &["status", "--json"]).trim() == "[]");
    archive::pack(&projects(world), &release.written("project.zip"));

    Client::start(proxy_command(&server, &[]), Era::Legacy, None).call("run", json!({})).ok();
    save("made-up-tokens.json", add_tokens(world));
    let state = world.root.join("state");
    let log = fs::File::options().append(true).open(state.join("audit/000000000001.jsonl"));
    log.unwrap().write_all(br#"{"v":1,"seq":"#).unwrap();
    assert_ends(&asked_call(world, "intern"), 1, "approval_required");
    let question = read_json(&files_in(&state.join("approvals"))[0]);
    output(world, &["approvals", "allow", text(&question["id"]), "--as", "reviewer"]);

    let log = world.log();
    let events = BTreeSet::from_iter(log.iter().map(|record| text(&record["event"])));
    assert_eq!(events, EVENTS.split(' ').collect());
    save("log.json", stored::readings(world));
    for file in files_in(&state) {
        if file.extension().is_some_and(|ending| ending == "json" || ending == "jsonl") {
            let copy = release.written("state").join(file.strip_prefix(&state).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, fs::read(file).unwrap()).unwrap();
        }
    }
    fs::remove_dir_all(ROOT).unwrap();
}

/// JSON with a line for each entry of the upper levels, which keeps it short and easy to search.
fn lines(value: &Value, depth: usize) -> String {
    let (entries, [open, close]): (Vec<_>, _) = match value {
        _ if value.to_string().len() <= 100 || depth == 4 => return value.to_string(),
        Value::Object(fields) => {
            let field = |(key, value)| format!("{}: {}", json!(key), lines(value, depth + 1));
            (fields.iter().map(field).collect(), ['{', '}'])
        }
        Value::Array(items) => {
            (items.iter().map(|item| lines(item, depth + 1)).collect(), ['[', ']'])
        }
        _ => return value.to_string(),
    };
    let indent = " ".repeat(depth);
    format!("{open}\n{indent} {}\n{indent}{close}", entries.join(&format!(",\n{indent} ")))
}

fn neutral_world() -> World {
    let (mut world, root) = (World::new(), PathBuf::from(ROOT));
    (world.home, world.workspace) = (root.join("home"), root.join("ws"));
    for folder in [&root, &world.home, &world.workspace] {
        fs::create_dir(folder).unwrap();
    }
    world.root = root.clone();
    world.env("HOME", root.join("home")).env("GHIDRA_GUARD_HOME", root.join("state"))
}

fn edit_programs(world: &World) {
    let server = Server::start(world);
    let crackme = server.import(&world.add_fixture("crackme"));
    crackme.rename("check_password", "verify");
    crackme.rename("main", "undone");
    crackme.ok("undo", json!({}));
    crackme.edit(json!([{"kind": "define_type", "c": "struct packet { int size; char tag; }"}]));
    let comment = "Compares with the scrambled text.";
    crackme.ok("set_comment", json!({"address": "verify", "comment": comment}));
    let variable = json!({"function": "verify", "variable": "param_1", "new_name": "attempt"});
    crackme.ok("rename_variable", variable);
    crackme.fails("rename_function", json!({}), "invalid_arguments");

    let library = server.import(&world.add_fixture("impl.dll"));
    library.rename("vault_open", "before_the_delete");
    library.ok("delete_program", json!({}));
}

fn add_tokens(world: &World) -> Value {
    let tokens = json!({
        "laptop": world.token(&["laptop", "--expires", "2999-01-01"]),
        "reviewer": world.token(&["reviewer", "--approver"]),
        "gone": world.token(&["gone"]),
    });
    output(world, &["token", "revoke", "gone"]);
    let daemon = world.listen(&[]);
    daemon.visitor(text(&tokens["gone"])).post("/api/list_uploads", "").is(401);
    daemon.visitor(text(&tokens["laptop"])).post("/api/upload?filename=id.pem", "a").is(403);
    tokens
}
