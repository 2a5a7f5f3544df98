//! What gets into the log, and what happens when nothing can.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::guard::{list_uploads, upload};

#[test]
fn records_have_the_documented_fields_and_hashes() {
    let world = World::without_ghidra();
    upload(&world.serve(&[]), "a").ok();
    let (records, file) = (world.log(), world.root.join(LOG_FILE));
    assert_eq!(fs::read_to_string(&file).unwrap(), chained(&records).concat());
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o077, 0);

    let docs = include_str!("../../../docs/audit-reference.md");
    for record in records.iter().chain(a_days_work()) {
        let acts = record["acts"].as_array().into_iter().flatten();
        for field in acts.chain([record]).flat_map(|fields| fields.as_object().unwrap().keys()) {
            assert!(docs.contains(&format!("`{field}`")), "`{field}` is not documented");
        }
    }
}

#[test]
fn credentials_and_bulk_stay_out() {
    let (server, key) = (upstream(), format!("ghp_{:036}", 7));
    let client = server.proxy(DEFAULT, &["--unattended"]);
    let bulk = "b".repeat(5000);
    for (tool, args) in [
        ("set-comment", json!({"programPath": key, "comment": format!("it is {key}")})),
        ("set-comment", json!({"programPath": bulk, "comment": bulk})),
        ("set-comment", json!({&key: 1})),
        ("import-file", json!({"path": format!("in/{key}")})),
        ("run-script", json!({"programPath": "app", "code": "login('password=hunter22')"})),
        ("set-comment", json!({"programPath": "app", "comment": "checks the password"})),
    ] {
        client.call(tool, args);
    }
    let log = fs::read_to_string(server.world.root.join(LOG_FILE)).unwrap();
    for secret in [&key, &bulk, "hunter22"] {
        assert!(!log.contains(secret), "{log}");
    }
    assert_has(&log, &["it is [redacted]", &sha256(&bulk), "checks the password"]);
}

#[test]
fn several_guards_write_one_chain() {
    let server = upstream();
    let guards = ["a", "b", "c"].map(|who| server.proxy(DEFAULT, &["--as", who]));
    std::thread::scope(|scope| {
        for guard in &guards {
            let read = || guard.call("get-decompilation", json!({"programPath": "app"})).ok();
            scope.spawn(move || (0..30).for_each(|_| _ = read()));
        }
    });
    assert_has(&output(&server.world, &["audit", "verify"]), &["ok: "]);
    for who in ["a", "b", "c"] {
        let filter = ["audit", "show", "--who", who, "--tool", "get-decompilation"];
        assert_eq!(output(&server.world, &filter).lines().count(), 30);
    }
}

#[test]
fn a_full_disk_refuses_calls_and_loses_nothing() {
    let server = upstream();
    let guard = server.guard_starting_it(DEFAULT, &[], Era::Legacy);
    let before = chained(a_days_work()).concat();
    let file = server.world.write(LOG_FILE, &before);

    // To a writer, a limit on the size of files is a disk that fills up in the middle of a line.
    let limit = format!("trap '' XFSZ; ulimit -f {}; exec \"$@\"", before.len() / 512 + 12);
    let mut limited = Command::new("sh");
    limited.args(["-c", &limit, "sh"]).arg(guard.get_program()).args(guard.get_args());
    limited.env_clear().envs(guard.get_envs().map(|(name, value)| (name, value.unwrap())));
    limited.current_dir(&server.world.workspace);
    let client = Client::start(limited, Era::Legacy, None);
    let edit = || client.call("set-comment", json!({"programPath": "app", "comment": "c"}));
    let passed = (0..100).take_while(|_| edit().0["result"]["isError"] != true).count();
    edit().fails("error").saying("no call runs unrecorded").saying("write the audit log");
    drop(client);

    assert!(passed > 0);
    assert_eq!(server.calls().iter().filter(|name| *name == "set-comment").count(), passed);
    assert!(fs::read_to_string(file).unwrap().starts_with(&before));
    list_uploads(&server.world.serve(&[])).ok();
    assert!(output(&server.world, &["audit", "verify"]).starts_with("ok: "));
}

#[test]
fn a_log_of_a_newer_format_is_neither_read_nor_added_to() {
    let mut records = a_days_work().to_vec();
    records.last_mut().unwrap()["v"] = 2.into();
    let world = world_with_lines(&chained(&records));
    for command in [["audit", "show"], ["audit", "verify"], ["call", "list_uploads"]] {
        assert_ends(&world.run(&command), 1, "newer ghidra-guard");
    }
}
