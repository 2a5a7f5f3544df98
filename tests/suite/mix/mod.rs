//! Eight clients on every surface call tools at random, cancel, and hang up. docs/reliability.md
//! has the method, and the variables that lengthen it.

mod caller;
mod model;
mod usage;

use std::thread;

use self::caller::Caller;
use self::model::{Model, SECRET};
use self::usage::Usage;
use crate::guard::assert_ends;
use crate::sharing::status;
use crate::tools::every_tool;
use crate::tools::lab::{eventually, rows, setting};

const CALLERS: usize = 8;
const ROUNDS: usize = 10;
/// Of every call, in seconds.
const DEADLINE: u64 = 120;
/// In a shorter run, Java is still enlarging its heap after the third round.
const CALLS_TO_LEVEL_OFF: usize = 500_000;

#[test]
fn every_caller_sees_what_the_model_allows_and_nothing_is_left_behind() {
    let (calls, seed) = (setting("MIX_CALLS", 400), setting("MIX_SEED", 1));
    let world = ["QUERY_TIMEOUT_S", "ANALYZE_TIMEOUT_S"]
        .iter()
        .fold(every_tool::world(), |world, name| world.env(name, DEADLINE.to_string()))
        .env("GHIDRA_GUARD_HEAP_MB", "1024")
        // No caller ends its sessions, and a run is over before the first has been idle for an hour.
        .env("GHIDRA_GUARD_MAX_SESSIONS", "4");
    let policy = format!(
        "version = 1\ndefault = 'allow'\n\
         [[deny]]\nname = 'inside'\nprogram = '{SECRET}'\nexcept.who = 'insider-*'"
    );
    world.write("home/.config/ghidra-guard/policy.toml", policy);
    let tokens = Vec::from_iter((0..CALLERS).map(|nth| world.token(&[&Model::name(nth)])));
    let (daemon, model) = (world.listen(&[]), Model::new(CALLERS));
    let join = |nth: usize| Caller::new(nth, seed, &world, daemon.visitor(&tokens[nth]), &model);
    let mut callers = Vec::from_iter((0..CALLERS).map(join));

    let round = |_| {
        thread::scope(|scope| {
            for caller in &mut callers {
                scope.spawn(|| (0..calls / ROUNDS / CALLERS).for_each(|_| caller.act()));
            }
        });
        let idle = eventually("every abandoned call has ended", || {
            let is_idle = |now: &serde_json::Value| {
                ["calls", "jobs"].iter().all(|work| rows(&now["engine"][work]).is_empty())
            };
            Some(status(&world)).filter(is_idle)
        });
        let usage = Usage::of(daemon.pid(), &idle);
        println!("{usage:?}");
        usage
    };
    let usages = Vec::from_iter((0..ROUNDS).map(round));
    model.report();
    assert!(model.untried().is_empty(), "{:?}", model.untried());
    assert!(usages.iter().all(|usage| usage.jvm == usages[0].jvm), "Ghidra was restarted");
    if calls >= CALLS_TO_LEVEL_OFF {
        usages[ROUNDS - 1].assert_level_with(&usages[2]);
    }
    drop(callers);
    assert_ends(&world.run(&["audit", "verify"]), 0, "ok: ");
}
