//! `after`: what counts as a caller's past, and how long it lasts.

use std::fs;
use std::path::PathBuf;

use ghidra_guard_core::approval::Answer;
use ghidra_guard_core::audit::Event;
use ghidra_guard_core::error::ErrorKind;
use ghidra_guard_core::memory::Memory;

use crate::bench::{Bench, on};

const NO_EDITS_AFTER: &str = "[[deny]]\nname = 'second-step'\neffect = 'edit'\n\
                              after = { effect = 'read', origin = '/customer' }\n";

fn bench(more_rules: &str) -> Bench {
    let bench = Bench::new(&format!("approval.wait = '0s'\n{NO_EDITS_AFTER}{more_rules}"));
    bench.fake.import("theirs", "/customer/fw");
    bench
}

/// Why `who` may not edit, if that is so.
async fn refusal(bench: &Bench, who: &str) -> Option<String> {
    let error = bench.call_as(who, "rename", on("fw")).await.err()?;
    assert_eq!(error.details["rule"], "second-step", "{error}");
    Some(error.message)
}

fn log(bench: &Bench) -> PathBuf {
    bench.folder.join("log/000000000001.jsonl")
}

fn forget(bench: &Bench, caller: &str) {
    let forget = Event::Forget { who: "person".into(), caller: caller.into(), team: None };
    bench.guard.log.record_durably(&forget).unwrap();
}

/// Enough calls for the next start to save a checkpoint, which is returned.
async fn checkpoint(bench: &Bench) -> PathBuf {
    for _ in 0..100 {
        bench.call("look", on("fw")).await.unwrap();
    }
    let policy = bench.guard.policy().await;
    let memory = Memory::new(bench.folder.join("log"), bench.folder.join("memory"));
    memory.past(&policy, "agent", None, "").await.unwrap();
    fs::read_dir(bench.folder.join("memory")).unwrap().next().unwrap().unwrap().path()
}

#[tokio::test]
async fn a_refusal_names_the_earlier_call_and_spares_other_callers() {
    let bench = bench("");
    bench.call("look", on("fw")).await.unwrap();
    assert_eq!(refusal(&bench, "agent").await, None);

    let read = bench.permit("look", on("theirs")).await;
    let message = refusal(&bench, "agent").await.unwrap();
    assert!(message.contains(&format!("after the call {} of `look`", read.call())), "{message}");
    assert_eq!(refusal(&bench, "colleague").await, None);

    forget(&bench, "colleague");
    assert!(refusal(&bench, "agent").await.is_some());
    forget(&bench, "agent");
    assert_eq!(refusal(&bench, "agent").await, None);
}

#[tokio::test]
async fn the_past_holds_across_guards_and_for_a_policy_that_came_later() {
    let mut bench = bench("");
    assert_eq!(refusal(&bench, "agent").await, None);
    let running = bench.restart("");
    bench.call("look", on("theirs")).await.unwrap();
    assert_eq!(refusal(&bench, "agent").await, None, "this policy has no such rule");

    bench.guard = running;
    assert!(refusal(&bench, "agent").await.is_some());
    bench.restart(NO_EDITS_AFTER);
    assert!(refusal(&bench, "agent").await.is_some());
}

#[tokio::test]
async fn only_what_was_let_through_counts() {
    let bench = bench(
        "[[deny]]\nwho = 'denied'\norigin = '/customer'\n\
         [[ask]]\nwho = 'asked-*'\norigin = '/customer'\n",
    );
    bench.call_as("denied", "look", on("theirs")).await.unwrap_err();
    bench.call_as("denied", "look_at_all", on("*")).await.unwrap();
    assert_eq!(refusal(&bench, "denied").await, None);

    for (who, answer, counts) in [("asked-1", Answer::Deny, false), ("asked-2", Answer::Once, true)]
    {
        let question = bench.call_as(who, "look", on("theirs")).await.unwrap_err();
        assert_eq!(refusal(&bench, who).await, None);
        bench.answer(&question, answer);
        assert_eq!(bench.call_as(who, "look", on("theirs")).await.is_ok(), counts);
        assert_eq!(refusal(&bench, who).await.is_some(), counts);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waited_for_its_yes_counts_but_not_against_itself() {
    let bench = Bench::new("[[ask]]\ntool = 'look'\n[[deny]]\ntool = 'look'\nafter.tool = 'look'");
    let approve = async {
        let question = loop {
            match bench.guard.queue.list().unwrap().pop() {
                Some(question) => break question,
                None => tokio::task::yield_now().await,
            }
        };
        let via = ghidra_guard_core::approval::Via::Queue;
        bench.guard.queue.answer(&question.id, Answer::Once, "person", via).unwrap();
    };
    tokio::join!(bench.call("look", on("fw")), approve).0.unwrap();
    assert_eq!(bench.call("look", on("fw")).await.unwrap_err().kind, ErrorKind::Denied);
}

#[tokio::test]
async fn a_damaged_checkpoint_is_made_again_from_the_log() {
    let mut bench = bench("");
    bench.call("look", on("theirs")).await.unwrap();
    let file = checkpoint(&bench).await;
    let whole = fs::read_to_string(&file).unwrap();
    for damaged in [whole.replace("agent", "other"), whole.chars().take(100).collect(), "".into()] {
        fs::write(&file, &damaged).unwrap();
        bench.restart(&format!("approval.wait = '0s'\n{NO_EDITS_AFTER}"));
        assert!(refusal(&bench, "agent").await.unwrap().contains("after the call"));
        assert_eq!(refusal(&bench, "other").await, None);
        assert!(fs::read_to_string(&file).unwrap().contains("agent"));
    }
}

#[tokio::test]
async fn missing_records_count_against_everyone_until_a_person_clears_them() {
    let damages: [fn(&str) -> String; 3] = [
        |log| log.replace("/customer", "/publicly"),
        |log| log.split_inclusive('\n').filter(|line| !line.contains("/customer")).collect(),
        |log| log.split_inclusive('\n').take(1).collect(),
    ];
    for (damage, keeps_checkpoint) in damages.into_iter().zip([false, false, true]) {
        let mut bench = bench("");
        bench.call("look", on("theirs")).await.unwrap();
        let checkpoint = checkpoint(&bench).await;
        if !keeps_checkpoint {
            fs::remove_file(checkpoint).unwrap();
        }
        fs::write(log(&bench), damage(&fs::read_to_string(log(&bench)).unwrap())).unwrap();
        bench.restart(&format!("approval.wait = '0s'\n{NO_EDITS_AFTER}"));
        assert!(refusal(&bench, "agent").await.is_some());
        assert!(refusal(&bench, "colleague").await.unwrap().contains("a gap in the audit log"));
        bench.call("look", on("fw")).await.unwrap();
        forget(&bench, "colleague");
        assert_eq!(refusal(&bench, "colleague").await, None);
    }
}

#[tokio::test]
async fn a_line_that_a_crash_tore_is_no_gap() {
    let mut bench = bench("");
    bench.call("look", on("fw")).await.unwrap();
    let torn = fs::read_to_string(log(&bench)).unwrap() + r#"{"v":1,"seq":4,"time":"20"#;
    fs::write(log(&bench), torn).unwrap();
    assert_eq!(refusal(&bench, "agent").await, None);
    bench.restart(NO_EDITS_AFTER);
    assert_eq!(refusal(&bench, "agent").await, None);
}

#[tokio::test]
async fn a_removed_log_is_not_a_clean_past() {
    let bench = bench("");
    bench.call("look", on("theirs")).await.unwrap();
    fs::remove_dir_all(bench.folder.join("log")).unwrap();
    assert!(refusal(&bench, "agent").await.is_some());
    assert!(refusal(&bench, "agent").await.is_some());
}

#[tokio::test]
async fn an_after_that_loosens_gains_nothing_from_a_gap() {
    let bench = Bench::new("[[deny]]\neffect = 'edit'\nexcept.after.tool = 'look'");
    bench.call("rename", on("fw")).await.unwrap_err();
    fs::remove_dir_all(bench.folder.join("log")).unwrap();
    bench.call("rename", on("fw")).await.unwrap_err();
    bench.call("look", on("fw")).await.unwrap();
    bench.call("rename", on("fw")).await.unwrap();
}

#[tokio::test]
async fn every_later_start_knows_of_a_short_log_that_was_removed_and_when() {
    let mut bench = bench("");
    bench.call("look", on("theirs")).await.unwrap();
    fs::remove_dir_all(bench.folder.join("log")).unwrap();
    let mut gaps = Vec::new();
    for _ in 0..2 {
        bench.restart(&format!("approval.wait = '0s'\n{NO_EDITS_AFTER}"));
        let memory = Memory::new(bench.folder.join("log"), bench.folder.join("memory"));
        gaps.push(memory.past(&bench.guard.policy().await, "agent", None, "").await.unwrap());
    }
    assert_eq!((gaps[0].len(), &gaps[0]), (1, &gaps[1]));
}
