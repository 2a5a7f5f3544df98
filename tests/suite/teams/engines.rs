//! When a team has a JVM. `walk` has two teams take turns with one seat.

use super::*;
use crate::tools::lab::{projects, world_with_project};

/// The team `red` has `crackme` and `sample`.
fn world() -> World {
    let world = world_with_project();
    let aside = world.root.join("aside");
    fs::rename(projects(&world), &aside).unwrap();
    fs::create_dir_all(world.root.join(TEAMS)).unwrap();
    fs::rename(aside, folder(&world, "red")).unwrap();
    world.write(POLICY, ALLOW_ALL);
    world
}

fn rename(visitor: &Visitor, old: &str, new: &str) {
    let args = json!({"program": "sample", "target": old, "new_name": new});
    call(visitor, "rename_function", args).is(200);
}

#[test]
fn a_jvm_ends_when_its_team_is_idle_or_stopped_and_no_work_is_lost() {
    let world = world();
    let (daemon, [red, ..]) = serve(&world);
    rename(&red, "leaf", "first");
    assert_eq!(with_a_jvm(&world), json!(["red"]));
    assert_has(&run(&world, "stop --team red"), "engines stopped: 1");
    assert_eq!(with_a_jvm(&world), json!([]));
    assert_eq!(column(&events(&world, "stop"), "team"), json!(["red"]));
    call(&red, "list_uploads", json!({})).is(200);

    drop(daemon);
    let world = world.env("GHIDRA_GUARD_TEAM_IDLE_S", "0");
    let token = world.token(&["bob", "--team", "red"]);
    let daemon = world.listen(&[]);
    rename(&daemon.visitor(&token), "first", "second");
    eventually("the JVM has ended", || with_a_jvm(&world) == json!([]));
    assert_has(&run(&world, "call list_functions program=sample --team red"), "second");
}
