//! Permits that go to the project's owner, which may have a policy of its own.

use std::sync::Arc;

use async_trait::async_trait;
use ghidra_guard_core::approval::Answer;
use ghidra_guard_core::call::{Reply, Work};
use ghidra_guard_core::error::{CallError, ErrorKind};
use ghidra_guard_core::resolve::{Inventory, Program};
use ghidra_guard_core::{Backend, Forwarded, Guard, Owner, Permit, Read};
use serde_json::json;

use crate::bench::{ASK_EDITS, Bench, PRIVATE, TOOLS, guard_in, on};

struct Socket {
    backend: Arc<dyn Backend>,
    guard: Option<Guard>,
}

#[async_trait]
impl Backend for Socket {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError> {
        let (sent, files) = permit.forward(self.guard.is_some());
        let arrived: Forwarded = serde_json::from_value(json!(sent)).unwrap();
        let owner = Owner { backend: &self.backend, tools: &TOOLS, guard: self.guard.as_ref() };
        arrived.deliver(files, owner, work).await?.decode()
    }

    async fn shut_down(&self) {}
}

#[async_trait]
impl Inventory for Socket {
    async fn programs(&self) -> Result<Vec<Program>, CallError> {
        self.backend.programs().await
    }
}

/// Both guards have one log and one queue, as processes with one home do.
fn attached(clients_rules: &str, owners_rules: Option<&str>) -> Bench {
    let mut bench = Bench::new(clients_rules);
    let guard = owners_rules.map(|rules| guard_in(&bench.folder, rules));
    bench.backend = Arc::new(Socket { backend: bench.fake.clone(), guard });
    bench
}

#[tokio::test(start_paused = true)]
async fn a_call_that_the_owner_does_not_mind_is_logged_once_and_keeps_its_grants() {
    for owner in [None, Some("")] {
        let bench = attached("", owner);
        let permit = bench.permit("look", on("fw")).await;
        assert!(permit.grant::<Read>("fw").is_ok() && permit.grant::<Read>("other").is_err());
        assert_eq!(bench.fake.story(), ["allow", "-> ok"]);
    }
}

#[tokio::test(start_paused = true)]
async fn each_decision_of_the_owner_has_its_outcome() {
    let bench = attached("", Some(PRIVATE));
    bench.fake.import("other", "/private/other");
    assert_eq!(bench.call("look", on("other")).await.unwrap_err().details["rule"], "private");
    assert_eq!(bench.fake.story(), ["allow", "deny", "-> denied", "-> denied"]);

    let permit = bench.permit("look_at_all", on("*")).await;
    assert!(permit.grant::<Read>("fw").is_ok() && permit.grant::<Read>("other").is_err());
    assert_eq!(bench.fake.story()[4..], ["allow", "allow", "-> ok", "-> ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_at_the_owner_is_answered() {
    for owner in [None, Some("")] {
        let bench = attached("", owner);
        bench.fake.next(|_, _| panic!("a made-up bug"));
        let permit = Bench::new("").permit("look", on("fw")).await;
        let failure = bench.backend.run(permit, Work::default()).await.unwrap_err();
        assert!(failure.message.contains("a bug"), "{failure}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_once_is_enough_for_two_guards_with_the_same_policy() {
    let bench = attached(ASK_EDITS, Some(ASK_EDITS));
    bench.answer(&bench.call("rename", on("fw")).await.unwrap_err(), Answer::Once);
    bench.call("rename", on("fw")).await.unwrap();
    assert_eq!(bench.call("rename", on("fw")).await.unwrap_err().kind, ErrorKind::ApprovalRequired);
}

#[tokio::test(start_paused = true)]
async fn two_policies_that_both_ask_take_one_once_each() {
    let bench = attached(ASK_EDITS, Some(&format!("{ASK_EDITS}{PRIVATE}")));
    for _guard in 0..2 {
        bench.answer(&bench.call("rename", on("fw")).await.unwrap_err(), Answer::Once);
    }
    assert!(bench.fake.permits.lock().is_empty());
    bench.call("rename", on("fw")).await.unwrap();
    assert!(bench.guard.queue.list().unwrap().is_empty(), "both are used up");
}
