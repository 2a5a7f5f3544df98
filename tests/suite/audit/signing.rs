//! `audit checkpoint`, and `audit verify --key`. `.ci/checkpoints` has Go check the notes.

use super::*;
use crate::tools::lab::eventually;

fn key_of(world: &World) -> String {
    output(world, &["audit", "key"]).trim().to_owned()
}

fn stored(world: &World) -> usize {
    fs::read_dir(world.root.join("state/audit/checkpoints"))
        .into_iter()
        .flatten()
        .flatten()
        .filter(|file| file.path().extension().is_some())
        .count()
}

#[test]
fn a_kept_checkpoint_shows_a_cut_and_a_rewrite_but_not_growth() {
    let records = a_days_work();
    let signer = world_with_lines(&chained(&records[..10]));
    let (note, key) = (output(&signer, &["audit", "checkpoint"]), key_of(&signer));
    assert_eq!(note.lines().nth(1), output(&signer, &["audit", "head"]).lines().next());
    assert_eq!(output(&signer, &["audit", "checkpoint"]), note);

    let verify = |records: &[Value]| {
        let world = world_with_lines(&chained(records));
        world.write("ws/kept/monday.note", &note);
        world.write("ws/guard.pub", format!("{key}\n"));
        // Whoever rewrites a log may have the key too.
        world.write(
            "state/checkpoint.key",
            fs::read(signer.root.join("state/checkpoint.key")).unwrap(),
        );
        output(&world, &["audit", "checkpoint"]);
        assert_ends(&world.run(&["audit", "verify", "--key", &key]), 0, "not yet signed: 0");
        world.run(&["audit", "verify", "--key", "guard.pub", "--checkpoint", "kept"])
    };
    assert_ends(&verify(records), 0, "signed: records 1 to 10,");
    assert_ends(&verify(&records[..9]), 1, "record 10 was cut off");
    assert_ends(&verify(&records[1..]), 1, "record 10 is not the head that was kept");
}

#[test]
fn only_a_whole_note_by_a_given_key_counts() {
    let (world, stranger) = (after_a_days_work(), after_a_days_work());
    let (key, other_key) = (key_of(&world), key_of(&stranger));
    let verify = |flags: &[&str]| world.run(&[&["audit", "verify", "--key"], flags].concat());
    assert_ends(&verify(&[&key]), 1, "has no checkpoint");

    let [note, foreign] = [&world, &stranger].map(|it| output(it, &["audit", "checkpoint"]));
    let witnessed = format!("{note}{}\n", foreign.lines().last().unwrap());
    for (kept, status, saying) in [
        (&*witnessed, 0, "signed: "),
        (&foreign, 1, "signed by another key"),
        (&note.replace("\n20", "\n19"), 1, "changed after it was signed"),
        (&note[..note.find("\n\n").unwrap() + 2], 1, "signed by another key"),
        ("", 1, "no signed note"),
    ] {
        world.write("ws/kept", kept);
        assert_ends(&verify(&[&key, "--checkpoint", "kept"]), status, saying);
    }
    world.write("ws/kept", foreign);
    assert_ends(&verify(&[&key, "--key", &other_key, "--checkpoint", "kept"]), 0, "signed: ");
    assert_ends(&verify(&[&other_key]), 1, "signed by another key");
    assert_ends(&verify(&[&key, "--checkpoint", "gone"]), 1, "the checkpoint `gone`");
    assert_ends(&verify(&[&key, "--checkpoint", "."]), 1, "has no checkpoint");

    let secret = fs::read_to_string(world.root.join("state/checkpoint.key")).unwrap();
    for bad in [secret.trim(), "../state/checkpoint.key", &key.replace("ghidra-guard+", "other+")] {
        let refused = verify(&[bad]);
        assert_ends(&refused, 2, "takes the public key");
        assert!(!stderr(&refused).contains("PRIVATE"));
    }
}

#[test]
fn a_log_that_does_not_follow_from_the_last_checkpoint_is_not_signed() {
    let records = a_days_work();
    let world = world_with_lines(&chained(&records[..10]));
    output(&world, &["audit", "checkpoint"]);
    for rewritten in [&records[..9], &records[1..11], &records[1..]] {
        world.write(LOG_FILE, chained(rewritten).concat());
        assert_ends(&world.run(&["audit", "checkpoint"]), 1, "the log is not signed");
    }
    assert_eq!(stored(&world), 1);
    world.write(LOG_FILE, chained(records).concat());
    output(&world, &["audit", "checkpoint"]);
    assert_eq!(stored(&world), 2);
    assert_ends(&World::without_ghidra().run(&["audit", "checkpoint"]), 1, "no records are in");
}

#[test]
fn a_server_signs_at_intervals_and_one_on_http_also_when_it_ends() {
    let world = World::without_ghidra().env("GHIDRA_GUARD_CHECKPOINT_S", "1");
    let (key, client) = (key_of(&world), world.serve(&[]));
    for _ in 0..2 {
        crate::guard::list_uploads(&client).ok();
        let verify = || stdout(&world.run(&["audit", "verify", "--key", &key]));
        eventually("all is signed", || verify().contains("not yet signed: 0"));
    }

    for (seconds, checkpoints) in [("3600", 1), ("0", 0)] {
        let world = World::without_ghidra().env("GHIDRA_GUARD_CHECKPOINT_S", seconds);
        world.token(&["a"]);
        drop(world.listen(&[]));
        assert_eq!(stored(&world), checkpoints);
    }
}

#[test]
fn no_call_reaches_the_key_or_the_checkpoints_wherever_they_are() {
    use std::os::unix::fs::PermissionsExt;

    let usual = after_a_days_work();
    let chosen = after_a_days_work()
        .env("GHIDRA_GUARD_CHECKPOINT_KEY", "signer")
        .env("GHIDRA_GUARD_CHECKPOINT_DIR", "notes");
    for (world, key, notes) in [
        (usual, "../state/checkpoint.key", "../state/audit/checkpoints"),
        (chosen, "signer", "notes"),
    ] {
        output(&world, &["audit", "checkpoint"]);
        let file = world.workspace.join(key);
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
        world.write("ws/copy", fs::read(file).unwrap());
        world.write("ws/public", key_of(&world));
        world.write("ws/all.toml", "version = 1\ndefault = 'allow'");
        let explain = |policy, call: &[&str]| {
            stdout(&world.run(&[&["policy", "explain", "--policy", policy], call].concat()))
        };
        let import =
            |policy, file| explain(policy, &["analyze_binary", &format!("binary_path={file}")]);
        assert_has(&import("all.toml", key), &["verdict: deny", "guard-files"]);
        let export = ["export_program", "program=a", &format!("path={notes}/999999999999.note")];
        assert_has(&explain("all.toml", &export), &["verdict: deny", "guard-files"]);
        assert_has(&import("default", "copy"), &["verdict: deny", "credentials"]);
        assert_has(&import("default", "public"), &["verdict: allow"]);
    }
}

#[test]
fn a_second_key_is_neither_made_nor_used_until_the_checkpoints_are_moved() {
    let (world, stranger) = (after_a_days_work(), after_a_days_work());
    let (key, file) = (key_of(&world), world.root.join("state/checkpoint.key"));
    let other_key = key_of(&stranger);
    output(&world, &["audit", "checkpoint"]);
    output(&world, &["call", "list_uploads"]);
    fs::remove_file(&file).unwrap();
    for command in ["key", "checkpoint"] {
        assert_ends(&world.run(&["audit", command]), 1, "To change keys on purpose");
    }
    assert!(!file.exists());
    fs::copy(stranger.root.join("state/checkpoint.key"), &file).unwrap();
    assert_ends(&world.run(&["audit", "checkpoint"]), 1, "To change keys on purpose");
    output(&world, &["audit", "verify", "--key", &key]);

    fs::rename(world.root.join("state/audit/checkpoints"), world.workspace.join("old")).unwrap();
    output(&world, &["audit", "checkpoint"]);
    output(&world, &["audit", "verify", "--key", &key, "--key", &other_key, "--checkpoint", "old"]);
}
