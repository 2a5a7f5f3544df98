//! `audit verify` and `audit head`.

use super::*;

fn head_of(world: &World) -> String {
    output(world, &["audit", "head"]).trim().to_owned()
}

#[test]
fn the_first_record_that_was_tampered_with_is_named() {
    let lines = chained(a_days_work());
    let intact = world_with_lines(&lines);
    let head = head_of(&intact);
    let said = output(&intact, &["audit", "verify", "--head", &head]);
    assert_eq!(said, format!("ok: {} records, head {head}\n", lines.len()));

    let readers: [&[&str]; 5] = [
        &["audit", "export"],
        &["audit", "export", "--format", "ecs", "--who", "nobody"],
        &["audit", "show"],
        &["policy", "replay", "default"],
        &["policy", "suggest"],
    ];
    readers.iter().for_each(|command| _ = output(&intact, command));

    type Tampering = fn(&mut Vec<String>);
    let tamperings: [(Tampering, &str); 8] = [
        (
            |lines| lines[4] = lines[4].replace("\"time\":\"2", "\"time\":\"1"),
            ":5: record 5 was changed",
        ),
        (|lines| lines[4] = "{}\n".into(), ":5: record 5 was changed"),
        (|lines| lines.insert(4, "\n".into()), "or a line inserted"),
        (|lines| _ = lines.remove(4), "record 5 was removed"),
        (|lines| _ = lines.remove(0), "record 1 was removed"),
        (|lines| lines.swap(4, 7), "record 5 was reordered"),
        (|lines| lines.insert(5, lines[4].clone()), "record 5 was repeated"),
        (|lines| lines[4] = chained(&a_days_work()[1..]).remove(4), "record 5 does not follow"),
    ];
    for (tamper, fault) in tamperings {
        let mut lines = lines.clone();
        tamper(&mut lines);
        let world = world_with_lines(&lines);
        assert_ends(&world.run(&["audit", "verify"]), 1, fault);
        assert_has(&output(&world, &["audit", "report"]), &["THE CHAIN IS BROKEN", fault]);
        // An empty line changes no record.
        for command in readers.iter().filter(|_| !fault.contains("inserted")) {
            assert_ends(&world.run(command), 1, "the log is not sound");
        }
    }
}

#[test]
fn a_head_that_was_kept_shows_a_cut_and_a_rewrite_but_not_growth() {
    let records = a_days_work();
    let head = head_of(&world_with_lines(&chained(&records[..10])));
    let verify =
        |records| world_with_lines(&chained(records)).run(&["audit", "verify", "--head", &head]);
    assert_ends(&verify(records), 0, "ok: ");
    assert_ends(&verify(&records[..7]), 1, "record 8 was cut off");
    assert_ends(&verify(&[]), 1, "record 1 was cut off");
    assert_ends(&verify(&records[1..]), 1, "record 10 is not the head that was kept");

    for bad in ["10", &format!("{}:{}", u64::MAX, "0".repeat(64))] {
        assert_ends(&after_a_days_work().run(&["audit", "verify", "--from", bad]), 2, "SEQ:HASH");
    }
}

#[test]
fn a_torn_line_is_reported_as_that_and_the_chain_goes_on() {
    let mut lines = chained(&a_days_work()[..6]);
    lines[5].truncate(70);
    let world = world_with_lines(&lines);
    let torn = ":6: a line was torn by a crash";
    assert_has(&output(&world, &["audit", "verify"]), &[torn, "ok: 5 records"]);

    output(&world, &["call", "list_uploads"]);
    assert_has(&output(&world, &["audit", "verify"]), &[torn, "ok: "]);
    let shown = world.run(&["audit", "show"]);
    assert_has(&stdout(&shown), &["a crash left 70 bytes", "list_uploads"]);
    assert_eq!(stderr(&shown), "");

    // The scrap is evidence too.
    let file = world.root.join(LOG_FILE);
    let scrap = format!("{}\n", lines[5]);
    fs::write(&file, fs::read_to_string(&file).unwrap().replace(&scrap, "other\n")).unwrap();
    assert_ends(&world.run(&["audit", "verify"]), 1, "record 6 was changed");
}

#[test]
fn archived_files_need_a_setting() {
    let lines = chained(a_days_work());
    let archived = head_of(&world_with_lines(&lines[..10]));
    let world = World::without_ghidra();
    let file = world.write("state/audit/000000000011.jsonl", lines[10..].concat());
    assert_ends(&world.run(&["audit", "verify"]), 1, &format!("set `audit_from` to {archived}"));
    assert_ends(&world.run(&["audit", "verify", "--from", &archived]), 0, "ok: ");

    world.write(
        "home/.config/ghidra-guard/config.toml",
        format!("version = 1\naudit_from = '{archived}'"),
    );
    assert_ends(&world.run(&["audit", "verify"]), 0, "ok: ");
    assert_ends(&world.run(&["audit", "report"]), 0, "The chain is intact");
    fs::remove_file(file).unwrap();
    assert_ends(&world.run(&["audit", "verify"]), 1, "does not go on from record 10");
}

#[test]
fn no_log_does_not_pass_for_a_quiet_day() {
    let world = World::without_ghidra();
    assert_ends(&world.run(&["audit", "verify"]), 1, "no records are in");
    assert_ends(&world.run(&["audit", "show"]), 0, "no records are in");
}

#[test]
fn removing_the_folder_under_a_running_guard_shows() {
    let world = World::without_ghidra();
    let client = world.serve(&[]);
    crate::guard::list_uploads(&client).ok();
    fs::remove_dir_all(world.root.join("state/audit")).unwrap();
    crate::guard::list_uploads(&client).ok();
    client.wait_for_stderr("was removed, cut off or replaced");
    assert_ends(&world.run(&["audit", "verify"]), 1, "under a running guard");
    let shown = world.run(&["audit", "show"]);
    assert_ends(&shown, 1, "not sound");
    assert_has(&stdout(&shown), &[" lost ", "list_uploads"]);
}
