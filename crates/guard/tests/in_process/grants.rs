//! A permit holds what was judged, and no more.

use ghidra_guard_core::resolve::{Identity, Replaceable};
use ghidra_guard_core::{Delete, Edit, Export, History, Import, Read};
use serde_json::json;

use crate::bench::{Bench, PRIVATE, on};

#[tokio::test(start_paused = true)]
async fn a_grant_is_for_one_program_and_one_effect() {
    let permit = Bench::new("").permit("look", on("fw")).await;
    let origins = permit.grant::<Read>("fw").unwrap().identity().unwrap().origins.clone();
    assert_eq!(origins, [std::path::Path::new("/public/fw")]);
    assert!(permit.grant::<Read>("other").is_err());
    assert!(permit.grant::<Edit>("fw").is_err() && permit.grant::<Delete>("fw").is_err());
    assert!(permit.grant::<History<Read>>("fw").is_err());
    assert!(permit.destination("fw", false).is_err());
}

#[tokio::test(start_paused = true)]
async fn all_programs_are_those_that_the_caller_may_see() {
    let bench = Bench::new(PRIVATE);
    bench.fake.import("other", "/private/other");
    let permit = bench.permit("look_at_all", on("*")).await;
    assert!(permit.grant::<Read>("fw").is_ok() && permit.grant::<Read>("other").is_err());
}

#[tokio::test(start_paused = true)]
async fn leave_to_remove_one_thing_is_no_leave_to_remove_another() {
    let bench = Bench::new("");
    let file = bench.file("old.c");
    let permit =
        bench.permit("save", json!({"program": "fw", "to": "old.c", "overwrite": true})).await;
    assert!(permit.grant::<Export>("fw").is_ok() && permit.destination("old.c", true).is_ok());
    assert!(permit.may_replace(&Replaceable::File(file)));
    assert!(permit.grant::<Delete>("fw").is_err());

    let permit =
        bench.permit("save", json!({"program": "fw", "to": "new.c", "overwrite": true})).await;
    bench.file("new.c");
    assert!(permit.destination("new.c", true).is_err(), "it was not there to be judged");

    let edits = json!([{"kind": "comment"}, {"kind": "delete_type"}]);
    let permit = bench.permit("edits", json!({"program": "fw", "edits": edits})).await;
    assert_eq!([0, 1].map(|index| permit.may_replace(&Replaceable::ByEdit(index))), [false, true]);
    assert!(permit.grant::<Delete>("fw").is_err());

    let permit = bench.permit("bring", json!({"file": bench.file("fw"), "force": true})).await;
    assert!(permit.grant::<Delete>("fw").is_ok());
    assert!(permit.destination(bench.folder.join("fw").to_str().unwrap(), true).is_err());
}

#[tokio::test(start_paused = true)]
async fn after_a_clash_of_names_the_name_that_is_used_is_judged() {
    let bench = Bench::new("[[deny]]\nname = 'seconds'\nprogram = 'fw_2'");
    let refusal = bench.call("bring", json!({"file": bench.file("fw")})).await.unwrap_err();
    assert_eq!(refusal.details["rule"], "seconds");

    let permit = bench.permit("bring", json!({"file": bench.file("other")})).await;
    assert!(permit.grant::<Import>("other_2").is_ok() && permit.grant::<Import>("other").is_err());
}

#[tokio::test(start_paused = true)]
async fn a_history_is_judged_by_the_origins_of_all_that_it_tells_of() {
    let bench = Bench::new(PRIVATE);
    let from = |origin: &str| Identity { id: "1".into(), origins: vec![origin.into()] };
    *bench.fake.histories.lock() =
        vec![("fw", from("/private/fw")), ("gone", from("/public/gone"))];
    assert_eq!(bench.call("past", on("fw")).await.unwrap_err().details["rule"], "private");
    bench.call("look", on("fw")).await.unwrap();

    let permit = bench.permit("past", on("gone")).await;
    assert!(permit.grant::<History<Read>>("gone").is_ok() && permit.grant::<Read>("gone").is_err());
}
