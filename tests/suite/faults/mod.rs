//! Each write of a call fails in turn, or its process is killed there. docs/reliability.md has the
//! method, and the variables that choose how much is tried.

mod jobs;
mod rig;
mod strace;

use std::collections::{BTreeMap, BTreeSet};
use std::env;

use self::jobs::Job;
use self::rig::{Harm, Rehearsal, Rig, Victim};
use self::strace::{Act, Fault};
use crate::tools::lab::setting;

type Case = (Job, Victim, Harm);

/// Whether the variable `FAULTS_ONLY` names none of these, or this one.
fn chosen<T: Copy + std::fmt::Debug, const N: usize>(all: [T; N]) -> Vec<T> {
    let words = env::var("FAULTS_ONLY").unwrap_or_default();
    let is_named = |it: &T| words.split(',').any(|word| word == format!("{it:?}"));
    let named = Vec::from_iter(all.into_iter().filter(is_named));
    if named.is_empty() { all.into() } else { named }
}

fn rehearse(rig: &mut Rig) -> BTreeMap<Job, Rehearsal> {
    chosen(Job::ALL).into_iter().map(|job| (job, rig.rehearse(job))).collect()
}

/// Ghidra's list of programs takes a few writes to change, and each of those matters.
const FEW_ACTS: usize = 5;

/// The first and the last act on each file, each act on a file that has few, and every `stride`th.
fn places(files: &[String], stride: usize) -> BTreeSet<usize> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    files.iter().zip(0..).for_each(|(file, at)| by_file.entry(file).or_default().push(at));
    let notable = by_file.into_values().flat_map(|acts| match acts[..] {
        [first, .., last] if acts.len() > FEW_ACTS => vec![first, last],
        _ => acts,
    });
    let endings = env::var("FAULTS_FILES").unwrap_or_default();
    let is_chosen = |at: &usize| endings.split(',').any(|ending| files[*at].ends_with(ending));
    (0..files.len()).step_by(stride).chain(notable).filter(is_chosen).collect()
}

fn cases_of(rig: &mut Rig, job: Job, victim: Victim, act: Act) -> Vec<Case> {
    let files = rig.watch(job, victim, act);
    let mut faults = chosen(Fault::ALL);
    faults.retain(|fault| (act, *fault) != (Act::Remove, Fault::FullDisk));
    let faults = |at| faults.iter().map(move |it| (job, victim, Harm::At(act, at, *it)));
    let stride =
        if (victim, act) == (Victim::Jvm, Act::Write) { setting("FAULTS_STRIDE", 1) } else { 1 };
    let cases = Vec::from_iter(places(&files, stride).into_iter().flat_map(faults));
    println!("{job:?} {victim:?} {act:?}: {} times, {} cases", files.len(), cases.len());
    cases
}

/// Goes on after a case has failed, since a whole run takes long.
fn run(mut rig: Rig, rehearsals: &BTreeMap<Job, Rehearsal>, cases: &[Case]) {
    let (mut struck, mut failed) = (0, 0);
    for case @ (job, victim, harm) in cases.iter().skip(setting("FAULTS_SKIP", 0)) {
        let outcome = rig.attempt(&rehearsals[job], *victim, *harm);
        println!("{case:?}: {outcome:?}");
        struck += usize::from(outcome == Ok(true));
        if outcome.is_err() {
            failed += 1;
            rig.verify_log();
            rig = Rig::new();
        }
    }
    rig.verify_log();
    println!("{} cases: {struck} struck and did no harm, {failed} failed", cases.len());
    assert!(failed == 0 && struck > 0);
}

#[test]
#[ignore = "needs strace 6.3 and leave to trace; .ci/run has both"]
fn a_sample_of_failed_writes_loses_nothing() {
    let (mut rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(setting("FAULTS_SEED", 1)));
    let (rehearsals, mut cases) = (rehearse(&mut rig), Vec::new());
    for (&job, victim) in rehearsals.keys().flat_map(|job| Victim::ALL.map(|it| (job, it))) {
        let mut acts = Act::ALL;
        random.shuffle(&mut acts);
        let mut choices = acts.into_iter().map(|act| cases_of(&mut rig, job, victim, act));
        cases.extend(choices.find(|it| !it.is_empty()).and_then(|it| random.choice(it)));
    }
    run(rig, &rehearsals, &cases);
}

#[test]
#[ignore = "needs strace 6.3 and leave to trace; .ci/run has both"]
fn a_thread_that_starts_late_spoils_no_save() {
    Rig::new().bear_late_threads(Job::Batch);
}

#[test]
#[ignore = "takes hours"]
fn every_failed_write_loses_nothing() {
    let mut rig = Rig::new();
    let (rehearsals, mut cases) = (rehearse(&mut rig), Vec::new());
    for &job in rehearsals.keys() {
        for (victim, act) in chosen(Victim::ALL)
            .into_iter()
            .flat_map(|victim| chosen(Act::ALL).into_iter().map(move |act| (victim, act)))
        {
            cases.extend(cases_of(&mut rig, job, victim, act));
        }
    }
    // A run that is cut short has then tried some of everything.
    fastrand::Rng::with_seed(setting("FAULTS_SEED", 1)).shuffle(&mut cases);
    run(rig, &rehearsals, &cases);
}

#[test]
#[ignore = "takes an hour"]
fn random_kills_lose_nothing() {
    let (mut rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(setting("FAULTS_SEED", 1)));
    let rehearsals = rehearse(&mut rig);
    let kill = |_| {
        let (job, victim) = (random.choice(rehearsals.keys()), random.choice(chosen(Victim::ALL)));
        (*job.unwrap(), victim.unwrap(), Harm::KillAfter(random.f64() * 1.2))
    };
    run(rig, &rehearsals, &Vec::from_iter((0..setting("KILLS", 1000)).map(kill)));
}
