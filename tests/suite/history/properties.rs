//! Any run of edits, once restored, leaves the program as it was.

use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::{restore, serve_as};
use crate::tools::lab::{Program, at, rows, setting, world_with_project};
use crate::tools::staleness::{answers, edits, prepare};

fn everything(program: &Program) -> Vec<Value> {
    let all = json!({"limit": 100_000});
    let lists = [
        ("list_types", all.clone()),
        ("list_symbols", json!({"kind": "label", "limit": 100_000})),
        ("search_instructions", json!({"pattern": ".", "limit": 400})),
    ];
    answers(program).into_iter().chain(lists.map(|(tool, args)| program.ok(tool, args))).collect()
}

#[test]
fn any_run_of_edits_is_restored_without_a_trace() {
    let world = world_with_project();
    let (keeper, agent) = (serve_as(&world, "keeper"), serve_as(&world, "agent"));
    let program = agent.program("sample");
    prepare(&keeper.program("sample"));
    let before = everything(&program);
    let more = [
        json!({"kind": "set_image_base", "address": "0x500000"}),
        json!({"kind": "rename_data", "address": at("scratch", 8), "new_name": "fresh_label"}),
        json!({"kind": "rename_variable", "function": "three_locals", "variable": "iVar2", "new_name": "second"}),
        json!({"kind": "set_variable_type", "function": "stack_locals", "variable": "local_10", "type": "uint16_t"}),
    ];
    let all = [edits(0), edits(1), more.into()].concat();
    let runs = (subsequence(all, 1..12).prop_shuffle(), 1..4usize, any::<bool>());
    let rounds = setting("RESTORE_ROUNDS", 12);
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() });
    for _ in 0..rounds {
        let (run, batch_size, by_undo) = runs.new_tree(&mut runner).unwrap().current();
        // Some fail, as when the image has moved from under them. That is part of a run.
        let batches = run
            .chunks(batch_size)
            .filter(|batch| program.ok("apply_edits", json!({"edits": batch}))["applied"] != 0);
        let calls = batches.count();
        let results = match by_undo {
            true => Vec::from_iter((0..calls).map(|_| program.ok("undo", json!({})))),
            false => vec![restore(&world, &["--who", "agent", "--since", "1h"])],
        };
        assert!(results.iter().all(|result| rows(&result["conflicts"]).is_empty()), "{results:#?}");
        for (now, then) in everything(&program).iter().zip(&before) {
            assert_eq!(now, then, "after {}, by undo: {by_undo}", json!(run));
        }
    }
}
