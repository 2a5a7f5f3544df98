//! What the log says of a call that no rule denies, but that is over a limit or refused otherwise.

use std::sync::Arc;

use ghidra_guard_core::Visit;
use ghidra_guard_core::approval::{Answer, Nobody};
use ghidra_guard_core::call::{Call, Caller, Transport, Work};
use ghidra_guard_core::error::ErrorKind;
use serde_json::{Value, json};

use crate::bench::{ASK_EDITS, Bench, NO_DELETES, TOOLS, on};

const ONE_EDIT: &str = "[[limit]]\nname = 'one'\neffect = 'edit'\nrate = '1/h'\n";

/// Each as its verdict, observed verdict, rule and limit.
fn decisions(bench: &Bench) -> Vec<Value> {
    let text = std::fs::read_to_string(bench.folder.join("log/000000000001.jsonl")).unwrap();
    let records = text.lines().map(|line| line.parse::<Value>().unwrap());
    let said = |it: Value| json!([it["verdict"], it["observed"], it["rule"], it["limit"]]);
    records.filter(|record| record["event"] == "decision").map(said).collect()
}

#[tokio::test(start_paused = true)]
async fn a_call_over_a_limit_has_one_decision_which_denies_it_by_that_limit() {
    let bench = Bench::new(ONE_EDIT);
    bench.call("rename", on("fw")).await.unwrap();
    assert_eq!(bench.call("rename", on("fw")).await.unwrap_err().kind, ErrorKind::RateLimited);
    bench.call("look", on("fw")).await.unwrap();
    let allowed = json!(["allow", null, "default", null]);
    assert_eq!(decisions(&bench), [allowed.clone(), json!(["deny", null, "one", "one"]), allowed]);
}

#[tokio::test(start_paused = true)]
async fn over_a_limit_no_one_is_asked_and_a_yes_is_not_used_up() {
    let bench = Bench::new(&format!("{ASK_EDITS}{ONE_EDIT}"));
    for program in ["fw", "other"] {
        bench.answer(&bench.call("rename", on(program)).await.unwrap_err(), Answer::Once);
    }
    bench.call("rename", on("fw")).await.unwrap();
    for program in ["fw", "other"] {
        let refusal = bench.call("rename", on(program)).await.unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::RateLimited);
    }
    assert_eq!(decisions(&bench)[3..], vec![json!(["deny", null, "one", "one"]); 2]);
    let left = bench.guard.queue.list().unwrap();
    assert!(left.len() == 1 && left[0].settled.is_some());
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_refused_after_it_was_counted_gets_its_place_back() {
    let bench = Bench::new(&format!("{NO_DELETES}{ONE_EDIT}"));
    let edit = json!({"kind": "define_type", "c": "old", "on_conflict": "replace"});
    let refusal = bench.call("edits", json!({"program": "fw", "edits": [edit]})).await.unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::Denied);
    bench.call("rename", on("fw")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_observed_limit_is_logged_and_refuses_nothing() {
    let bench = Bench::new(&format!("mode = 'observe'\n{ONE_EDIT}"));
    for tool in ["rename", "rename", "look"] {
        bench.call(tool, on("fw")).await.unwrap();
    }
    let within = json!(["allow", "allow", "default", null]);
    let over = json!(["allow", "deny", "default", "one"]);
    assert_eq!(decisions(&bench), [within.clone(), over, within]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_another_would_run_on_a_denied_file_is_logged_as_denied() {
    let bench = Bench::new("[[deny]]\nname = 'symbols'\npath = '*.pdb'");
    let tool = TOOLS.iter().find(|tool| tool.name == "bring").unwrap();
    bench.file("b.pdb");
    for (file, passes) in [("a.exe", true), ("b.exe", false)] {
        let caller = Caller::new("agent", Transport::Hook);
        let visit = Visit { caller, asker: Arc::new(Nobody), work: Work::default() };
        let call = Call::new(serde_json::from_value(json!({"file": bench.file(file)})).unwrap());
        assert_eq!(bench.guard.vet(tool, call, visit).await.is_ok(), passes);
    }
    assert_eq!(bench.fake.story(), ["allow", "-> ok", "deny", "-> denied"]);
    assert_eq!(decisions(&bench)[1][2], "symbols");
}
