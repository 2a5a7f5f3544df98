//! What is asked, logged and run, and in which order.

use std::time::Duration;

use ghidra_guard_core::approval::Answer;
use ghidra_guard_core::error::{CallError, ErrorKind};
use ghidra_guard_core::resolve::Replaceable;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::bench::{ASK_EDITS, Bench, NO_DELETES, PRIVATE, on};

#[tokio::test(start_paused = true)]
async fn the_decision_is_in_the_log_before_the_call_runs_and_a_denied_one_never_does() {
    let bench = Bench::new("[[deny]]\nname = 'hidden'\nprogram = 'other'");
    bench.fake.next(|fake, _| Ok(json!({"log": fake.story()})));
    assert_eq!(bench.call("look", on("fw")).await.unwrap()["log"], json!(["allow"]));
    assert_eq!(bench.call("look", on("other")).await.unwrap_err().details["rule"], "hidden");
    assert_eq!(bench.fake.permits.lock().len(), 1);
    assert_eq!(bench.fake.story(), ["allow", "-> ok", "deny", "-> denied"]);
}

#[tokio::test(start_paused = true)]
async fn no_call_runs_while_the_log_cannot_be_written() {
    let bench = Bench::new("");
    std::fs::remove_dir_all(bench.folder.join("log")).unwrap();
    bench.file("log");
    let refusal = bench.call("look", on("fw")).await.unwrap_err();
    assert!(refusal.message.contains("no call runs unrecorded"), "{refusal}");
    assert!(bench.fake.permits.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_panic_ends_one_call_and_is_in_the_log() {
    let bench = Bench::new("");
    bench.fake.next(|_, _| panic!("a made-up bug"));
    assert!(bench.call("look", on("fw")).await.unwrap_err().message.contains("a bug"));
    bench.call("look", on("fw")).await.unwrap();
    assert_eq!(bench.fake.story(), ["allow", "-> error", "allow", "-> ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_question_is_waited_for_25_seconds_and_a_once_lets_one_call_pass() {
    let (bench, started) = (Bench::new(ASK_EDITS), Instant::now());
    let asked = bench.call("rename", on("fw")).await.unwrap_err();
    assert_eq!(
        (asked.kind, started.elapsed()),
        (ErrorKind::ApprovalRequired, Duration::from_secs(25))
    );
    bench.answer(&asked, Answer::Once);
    assert_eq!(
        bench.call("rename", on("other")).await.unwrap_err().kind,
        ErrorKind::ApprovalRequired
    );
    bench.call("rename", on("fw")).await.unwrap();

    let again = bench.call("rename", on("fw")).await.unwrap_err();
    bench.answer(&again, Answer::Deny);
    assert_eq!(bench.call("rename", on("fw")).await.unwrap_err().kind, ErrorKind::Denied);
    assert_eq!(bench.fake.permits.lock().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_program_that_is_replaced_while_a_person_reads_is_judged_as_it_then_is() {
    let bench = Bench::new(&format!("{ASK_EDITS}{PRIVATE}"));
    let person = async {
        tokio::time::sleep(Duration::from_secs(10)).await;
        bench.fake.import("fw", "/private/fw");
        let id = bench.guard.queue.list().unwrap().remove(0).id;
        bench.answer(&CallError::denied("").with("id", id), Answer::Once);
    };
    let (result, ()) = tokio::join!(bench.call("rename", on("fw")), person);
    assert_eq!(result.unwrap_err().details["rule"], "private");
    assert_eq!(bench.fake.story(), ["ask", "once", "deny", "-> denied"]);
}

#[tokio::test(start_paused = true)]
async fn a_name_that_has_come_to_mean_another_program_is_judged_again() {
    for (origin, story) in [
        ("/private/fw", ["allow", "deny", "-> denied"]),
        ("/public/new", ["allow", "allow", "-> ok"]),
    ] {
        let bench = Bench::new(PRIVATE);
        bench.fake.next(move |fake, _| {
            fake.import("fw", origin);
            Err(CallError::outdated("fw"))
        });
        let _ = bench.call("look", on("fw")).await;
        assert_eq!(bench.fake.story(), story);
    }
}

#[tokio::test(start_paused = true)]
async fn judging_again_takes_no_second_approval_or_count_and_has_an_end() {
    let bench =
        Bench::new(&format!("{ASK_EDITS}[[limit]]\nname = 'one'\neffect = 'edit'\nrate = '1/h'"));
    bench.answer(&bench.call("rename", on("fw")).await.unwrap_err(), Answer::Once);
    (0..2).for_each(|_| bench.fake.next(|_, _| Err(CallError::outdated("fw"))));
    bench.call("rename", on("fw")).await.unwrap();

    (0..3).for_each(|_| bench.fake.next(|_, _| Err(CallError::outdated("fw"))));
    assert_eq!(bench.call("look", on("fw")).await.unwrap_err().kind, ErrorKind::Busy);
}

fn define(c: &str) -> Value {
    json!({"program": "fw", "edits": [{"kind": "define_type", "c": c, "on_conflict": "replace"}]})
}

#[tokio::test(start_paused = true)]
async fn a_declaration_is_parsed_only_after_the_call_is_allowed_and_logged() {
    let bench = Bench::new(NO_DELETES);
    assert_eq!(bench.call("edits", define("old")).await.unwrap_err().details["rule"], "deletes");
    assert_eq!(*bench.fake.parsed.lock(), [["allow"]]);
    assert_eq!(bench.fake.story(), ["allow", "deny", "-> denied"]);
    assert!(!bench.permit("edits", define("new")).await.may_replace(&Replaceable::ByEdit(0)));
    assert!(
        Bench::new("").permit("edits", define("old")).await.may_replace(&Replaceable::ByEdit(0))
    );

    let bench = Bench::new(&format!("{ASK_EDITS}{NO_DELETES}"));
    let asked = bench.call("edits", define("new")).await.unwrap_err();
    assert!(bench.fake.parsed.lock().is_empty());
    bench.answer(&asked, Answer::Once);
    bench.call("edits", define("new")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn replacing_a_type_takes_one_yes_whichever_rules_ask() {
    let ask_deletes = "[[ask]]\nname = 'deletes'\neffect = 'delete'\n";
    for rules in [ask_deletes, ASK_EDITS, &format!("{ask_deletes}{ASK_EDITS}")] {
        let bench = Bench::new(rules);
        bench.answer(&bench.call("edits", define("old")).await.unwrap_err(), Answer::Once);
        assert!(
            bench.permit("edits", define("old")).await.may_replace(&Replaceable::ByEdit(0)),
            "{rules}"
        );
    }
    Bench::new(ask_deletes).call("edits", define("new")).await.unwrap();
}
