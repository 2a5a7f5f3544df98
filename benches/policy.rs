//! What a decision costs under the default policy, and under 1,000 more rules.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use ghidra_guard::unstable::policy::Prepared;
use serde_json::json;

const RULES: usize = 1000;
const ROUNDS: usize = 15;
const ROUND: Duration = Duration::from_millis(30);

/// Every kind of condition, under every verdict. None of them changes the calls' verdicts.
fn large_policy() -> String {
    let rules = (0..RULES).map(|n| {
        let conditions = match n % 10 {
            0 => format!("path = '~/customers/c{n}'"),
            1 => format!("path = ['*.kind{n}', 'private{n}']"),
            2 => format!("path = './team{n}/*/drafts'\nexcept.path = './team{n}/public'"),
            3 => format!("program = 'client{n}-*'"),
            4 => format!("program = 'release{n}'\neffect = 'edit'"),
            5 => format!("who = 'user{n}'\ntool = ['rename_*', 'set_*']"),
            6 => format!("script = 'Script{n}.java'"),
            7 => format!("tool = 'read_bytes'\nargs.size = {{ min = {} }}", 5000 + n),
            8 => format!("args.function = {{ regex = '^secret{n}_' }}"),
            _ => format!("server = 'server{n}'\ncontent = 'other'"),
        };
        let verdict = match n % 3 {
            0 => "deny",
            1 => "ask",
            _ => "allow",
        };
        format!("[[{verdict}]]\nname = 'rule-{n}'\n{conditions}\n")
    });
    format!("version = 1\nextends = 'default'\n{}", rules.collect::<String>())
}

fn microseconds(call: &Prepared) -> f64 {
    let (started, mut decisions) = (Instant::now(), 0);
    while started.elapsed() < ROUND {
        (0..20).for_each(|_| _ = black_box(black_box(call).decide()));
        decisions += 20;
    }
    started.elapsed().as_secs_f64() * 1e6 / f64::from(decisions)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied().unwrap_or(f64::NAN)
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, large_policy())?;
    let large = file.path().to_string_lossy();

    println!(
        "{:<20} {:<8} {:>12} {:>12} {:>7}",
        "call", "verdict", "default", "1,000 rules", "ratio"
    );
    for (tool, args) in [
        ("decompile_function", json!({"program": "app", "function": "main"})),
        ("rename_function", json!({"program": "app", "target": "main", "new_name": "start"})),
        ("analyze_binary", json!({"binary_path": "samples/firmware/app.bin"})),
        ("analyze_binary", json!({"binary_path": "~/.ssh/id_ed25519"})),
    ] {
        let few = Prepared::new("default", tool, args.clone())?;
        let many = Prepared::new(&large, tool, args)?;
        let verdict = few.decide().to_string();
        if verdict != many.decide().to_string() {
            return Err(format!("the two policies disagree about `{tool}`").into());
        }
        // In turns, so that a busy moment of the machine falls on both.
        let (few, many) = (0..ROUNDS).map(|_| (microseconds(&few), microseconds(&many))).unzip();
        let (few, many) = (median(few), median(many));
        println!("{tool:<20} {verdict:<8} {few:>9.2} µs {many:>9.2} µs {:>6.1}x", many / few);
    }
    Ok(())
}
