//! What `after` adds to a call, with a short log and with a million records.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Instant;

use ghidra_guard::unstable::policy::{Guarded, Prepared};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CALLERS: usize = 100;
const ROUNDS: usize = 15;
const CALLS_IN_A_ROUND: usize = 1000;

/// A program from `./customer` is read. Under `confidential`, each such call is remembered.
fn reading(policy: &str) -> Result<Prepared> {
    Prepared::new(policy, "decompile_function", json!({"program": "app", "function": "main"}))
}

/// Returns the microseconds that each took. A call makes two records.
async fn calls(guard: &Guarded, count: usize) -> Result<f64> {
    let started = Instant::now();
    for call in 0..count {
        if let Some(refusal) = guard.call(&format!("caller-{}", call % CALLERS)).await {
            return Err(refusal.into());
        }
    }
    Ok(started.elapsed().as_secs_f64() * 1e6 / count as f64)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied().unwrap_or(f64::NAN)
}

/// In turns, so that a busy moment of the machine falls on both.
async fn compare(
    row: &str,
    [without, with]: [&Prepared; 2],
    [home, other_home]: [&Path; 2],
    measure: impl AsyncFn(&Prepared, &Path) -> Result<f64>,
) -> Result<()> {
    let (mut plain, mut remembering) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        plain.push(measure(without, other_home).await?);
        remembering.push(measure(with, home).await?);
    }
    let (plain, remembering) = (median(plain), median(remembering));
    println!("{row:<46} {plain:>9.1} µs {remembering:>9.1} µs {:>6.2}x", remembering / plain);
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let (without, with) = (reading("default")?, reading("confidential")?);
    let (home, other_home) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (policies, homes) = ([&without, &with], [home.path(), other_home.path()]);
    let running = async |call: &Prepared, home: &Path| {
        let guard = call.guarded(home)?;
        calls(&guard, 1).await?;
        calls(&guard, CALLS_IN_A_ROUND).await
    };
    let starting = async |call: &Prepared, home: &Path| {
        let started = Instant::now();
        calls(&call.guarded(home)?, 1).await?;
        Ok(started.elapsed().as_secs_f64() * 1e6)
    };

    println!("{:<46} {:>12} {:>12} {:>7}", "", "default", "confidential", "ratio");
    compare("a call, in a new log", policies, homes, running).await?;
    calls(&with.guarded(home.path())?, 500_000).await?;
    compare("a call, after a million records", policies, homes, running).await?;
    compare("a start and a call, after a million records", policies, homes, starting).await?;

    fs::remove_dir_all(home.path().join("memory"))?;
    let export = json!({"program": "other", "path": "other.gzf"});
    let guard = Prepared::new("confidential", "export_program", export)?.guarded(home.path())?;
    let started = Instant::now();
    let refusal = guard.call("caller-7").await.ok_or("the reads were forgotten")?;
    if !refusal.contains("after the call") {
        return Err(refusal.into());
    }
    println!("rebuilding the memory from the log: {:.1} s", started.elapsed().as_secs_f64());
    Ok(())
}
