//! The queue under 200 simulated workers. Each has a connection of its own, and does no work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use ghidra_guard::unstable::fleet::{Claim, Haste, Job, Made, Post};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::services::{Postgres, fleet_in};
use crate::support::process::seconds;

const WORKERS: usize = 200;
const TEAMS: usize = 4;
/// How many jobs, and how many terms each result has.
const RUNS: [(usize, usize); 2] = [(4000, 0), (400, 10_000)];
/// Programs share most of their terms.
const VOCABULARY: i32 = 200_000;

pub async fn next(post: &Post) -> Claim {
    loop {
        match post.claim().await.unwrap() {
            Some(claim) => return claim,
            None => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}

pub fn measure() {
    let (postgres, store) = (Postgres::start(), tempfile::tempdir().unwrap());
    Runtime::new().unwrap().block_on(async {
        let mut posts = Vec::new();
        for nth in 0..WORKERS {
            let fleet = fleet_in(&postgres, store.path());
            let post = Post { fleet, name: format!("simulated-{nth}"), ghidra: "any".into() };
            assert!(post.claim().await.unwrap().is_none());
            posts.push(Arc::new(post));
        }
        for (jobs, terms) in RUNS {
            let start = Instant::now();
            for nth in 0..jobs {
                let (team, options) = ((nth % TEAMS).to_string(), json!([terms, nth]));
                let job = Job { team, ghidra: "any".into(), files: Vec::new(), options };
                posts[0].fleet.queue(&job, Haste::Bulk).await.unwrap();
            }
            let queued = jobs as f64 / start.elapsed().as_secs_f64();
            let (start, before) = (Instant::now(), seconds(postgres.id()));
            let drains = posts.iter().map(|post| tokio::spawn(drain(Arc::clone(post), terms)));
            let done: usize = join_all(drains).await.into_iter().map(Result::unwrap).sum();
            assert_eq!(done, jobs);
            let rate = jobs as f64 / start.elapsed().as_secs_f64();
            let ms = (seconds(postgres.id()) - before) * 1e3 / jobs as f64;
            println!(
                "{WORKERS} simulated workers, {terms} terms a job: {queued:.0} jobs queued and \
                 {rate:.0} finished a second, at {ms:.1} ms of PostgreSQL's processor time each"
            );
        }
    });
}

async fn drain(post: Arc<Post>, terms: usize) -> usize {
    let made = Made { program: String::new(), index: String::new(), summary: Value::Null };
    let mut done = 0;
    while let Some(claim) = post.claim().await.unwrap() {
        let terms = Vec::from_iter((0..terms).map(|_| fastrand::i32(0..VOCABULARY)));
        post.finish(&claim, &made, Some(&terms)).await.unwrap();
        done += 1;
    }
    done
}
