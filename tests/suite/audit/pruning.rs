//! `audit prune`.

use jiff::{SignedDuration, Timestamp};

use super::*;

/// A log in files of five records. The first is 40 days old, and each later one 10 days younger.
fn in_four_files() -> (World, Vec<String>) {
    let mut records = a_days_work()[..20].to_vec();
    for (record, at) in records.iter_mut().zip(0..) {
        let time = Timestamp::now() - SignedDuration::from_hours(24 * (40 - at / 5 * 10));
        record["time"] = format!("{time:.6}").into();
    }
    let (world, lines) = (World::without_ghidra(), chained(&records));
    for (part, first) in lines.chunks(5).zip((1..).step_by(5)) {
        world.write(&file(first), part.concat());
    }
    (world, lines)
}

fn file(first: usize) -> String {
    format!("state/audit/{first:012}.jsonl")
}

fn files(world: &World) -> Vec<usize> {
    [1, 6, 11, 16].into_iter().filter(|&first| world.root.join(file(first)).exists()).collect()
}

fn prune(world: &World, flags: &[&str]) -> String {
    output(world, &[&["audit", "prune", "--before"], flags].concat())
}

#[test]
fn old_files_go_on_the_record_and_the_rest_verifies() {
    let (world, lines) = in_four_files();
    output(&world, &["audit", "checkpoint"]);
    let key = output(&world, &["audit", "key"]);
    let verify = || {
        world.write("ws/kept", output(&world, &["audit", "checkpoint"]));
        output(&world, &["audit", "verify", "--key", &key, "--checkpoint", "kept"])
    };
    assert_has(&prune(&world, &["41d"]), &["dropped nothing", "it has later records"]);
    assert_has(&prune(&world, &["25d", "--dry-run"]), &["would drop the records up to 10"]);
    assert_eq!((files(&world), world.log().len()), (vec![1, 6, 11, 16], 20));

    assert_has(&prune(&world, &["25d"]), &["dropped the records up to 10"]);
    assert_eq!(files(&world), [11, 16]);
    assert_has(&verify(), &["pruned: the records up to 10", "ok: 11 records", "records 11 to 21"]);
    assert_has(&output(&world, &["audit", "report"]), &["The chain is intact", "prune local"]);
    let warning = |flags: &[&str]| stderr(&world.run(&[&["audit"], flags].concat()));
    for asking_for_them in
        [&["show"][..], &["report", "--since", "35d"], &["export", "--after", "9"]]
    {
        assert_has(&warning(asking_for_them), &["the records up to 10", "were pruned"]);
    }
    assert_eq!(warning(&["show", "--since", "25d"]) + &warning(&["export", "--after", "10"]), "");

    // As if it had been killed before it removed the second file.
    world.write(&file(6), lines[5..10].concat());
    verify();
    prune(&world, &["25d"]);
    assert_eq!((files(&world), world.log().len()), (vec![11, 16], 11));

    assert_has(&prune(&world, &["now"]), &["up to 15", "it is the newest"]);
    output(&world, &["call", "list_uploads"]);
    assert_has(&verify(), &["pruned: the records up to 15"]);
}

#[test]
fn a_file_that_goes_in_any_other_way_still_shows() {
    let (world, _) = in_four_files();
    prune(&world, &["35d"]);
    fs::remove_file(world.root.join(file(6))).unwrap();
    assert_ends(&world.run(&["audit", "verify"]), 1, "record 6 was removed");
    assert_ends(&world.run(&["audit", "prune", "--before", "now"]), 1, "a broken log is evidence");
    assert_eq!(files(&world), [11, 16]);
}

#[test]
fn a_made_up_prune_does_not_pass_a_checkpoint() {
    let (world, lines) = in_four_files();
    let key = output(&world, &["audit", "key"]);
    output(&world, &["audit", "checkpoint"]);
    let mut records = world.log();
    let (last, time) = (format!("5:{}", records[4]["hash"].as_str().unwrap()), &records[4]["time"]);
    let forged = json!({"v": 1, "seq": 0, "time": time, "event": "prune", "who": "a", "last": last, "until": time});
    records.push(forged);
    world.write(&file(16), lines[15..].concat() + &chained(&records)[20]);
    world.write("state/audit/pruned.json", r#"{"v": 1, "after": 20}"#);
    fs::remove_file(world.root.join(file(1))).unwrap();
    assert_ends(&world.run(&["audit", "verify"]), 0, "pruned: the records up to 5");
    assert_ends(
        &world.run(&["audit", "verify", "--key", &key]),
        1,
        "no checkpoint covers record 21",
    );
}

#[test]
fn what_the_policy_remembers_is_kept_and_no_one_is_taken_to_have_a_past() {
    let (world, _) = in_four_files();
    let rule = "[[deny]]\nname = 'since'\ntool = 'list_uploads'\nafter = { who = 'nobody', within = '15d' }";
    world.write("ws/team.toml", format!("{DEFAULT}{rule}"));
    let said = prune(&world, &["now", "--policy", "team.toml"]);
    assert_has(&said, &["up to 10", "an `after` of the policy still looks back"]);
    output(&world, &["call", "list_uploads", "--policy", "team.toml"]);

    // Without the policy, prune goes too far for it, and that tightens.
    prune(&world, &["now"]);
    fs::remove_dir_all(world.root.join("state/memory")).unwrap();
    assert_ends(&world.run(&["call", "list_uploads", "--policy", "team.toml"]), 1, "`since`");
}

#[test]
fn what_the_collector_has_not_had_is_kept() {
    let collector = Listener::new();
    let world = in_four_files().0.env("GHIDRA_GUARD_OTLP_ENDPOINT", collector.url());
    assert_has(&prune(&world, &["now"]), &["dropped nothing", "audit send"]);
    std::thread::scope(|scope| {
        scope.spawn(|| collector.take(200));
        output(&world, &["audit", "send"]);
    });
    assert_has(&prune(&world, &["now"]), &["up to 15"]);
}

#[test]
fn beside_a_kept_checkpoint_a_local_one_vouches_for_no_prune() {
    let (world, _) = in_four_files();
    let keep = || world.write("ws/kept", output(&world, &["audit", "checkpoint"]));
    let key = output(&world, &["audit", "key"]);
    let verify = || world.run(&["audit", "verify", "--key", &key, "--checkpoint", "kept"]);
    keep();
    prune(&world, &["25d"]);
    assert_ends(&verify(), 1, "no kept checkpoint covers record 21");
    assert_ends(&world.run(&["audit", "verify", "--key", &key]), 0, "records 11 to 21");
    keep();
    assert_ends(&verify(), 0, "records 11 to 21");
}

#[test]
fn records_planted_where_pruned_ones_were_are_not_shown() {
    let (world, lines) = in_four_files();
    prune(&world, &["25d"]);
    assert!(!output(&world, &["audit", "verify"]).contains("left over"));
    let planted = lines[..10].concat().replace("alice", "planted");
    assert_has(&planted, &["planted", "app.bin"]);
    world.write(&file(1), planted);
    assert_has(&output(&world, &["audit", "verify"]), &["left over", "ok: 11 records"]);
    for reader in ["show", "export", "report"] {
        let said = output(&world, &["audit", reader]);
        assert!(said.contains("prune") && !said.contains("planted"), "{said}");
    }
    assert!(!stdout(&world.run(&["audit", "trace", "app.bin"])).contains("planted"));
}
