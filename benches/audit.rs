//! Reading a log of a million records, against `sha256sum` on the same files; and what that log
//! adds to the start of a guard.

#[allow(dead_code, clippy::unwrap_used)]
#[path = "../tests/suite/support/process.rs"]
mod process;

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RECORDS: u64 = 1_000_000;
const FILE_BYTES: usize = 64 << 20;
const CALLERS: u64 = 20;
const ROUNDS: usize = 3;
const STARTS: usize = 31;

const COMMANDS: [&str; 8] = [
    "verify",
    "show --who agent7",
    "show --verdict deny",
    "show --tool rename_function",
    "show --program app7",
    "show --since 1h --json",
    "export",
    "report",
];

fn guard(home: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ghidra-guard"));
    command.args(args.split(' ')).current_dir(home).env_clear().env("HOME", home);
    command.env("GHIDRA_GUARD_HOME", home.join("state")).stdin(Stdio::null());
    command
}

/// The records of real calls: of ten, seven read, two edit and one is denied. There is no Ghidra
/// to answer them, which changes only a word in their outcomes.
fn samples() -> Result<Vec<Map<String, Value>>> {
    let home = tempfile::tempdir()?;
    for (count, call) in [
        (7, "decompile_function program=PROGRAM function=parse_header"),
        (2, "rename_function program=PROGRAM target=FUN_00401000 new_name=parse_header"),
        (1, "analyze_binary binary_path=/home/user/.ssh/id_ed25519"),
    ] {
        for _ in 0..count {
            guard(home.path(), &format!("call {call} --as CALLER")).output()?;
        }
    }
    let log = guard(home.path(), "audit show --json --who CALLER").output()?.stdout;
    let mut records: Vec<Map<_, _>> =
        serde_json::Deserializer::from_slice(&log).into_iter().flatten().collect();
    records.retain(|record| record.contains_key("call"));
    if records.len() == 20 { Ok(records) } else { Err("the calls were not recorded".into()) }
}

/// The samples again and again, by several callers on several programs, chained anew.
fn write_log(home: &Path, samples: &[Map<String, Value>], records: u64) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(home.join("state/audit"))?;
    let (mut files, mut prev) = (Vec::new(), "0".repeat(64));
    let mut numbered = samples.iter().cycle().zip(1..=records).peekable();
    while let Some((_, first)) = numbered.peek() {
        let path = home.join(format!("state/audit/{first:012}.jsonl"));
        let (mut file, mut bytes) = (BufWriter::new(File::create(&path)?), 0);
        while let Some((sample, seq)) = numbered.next_if(|_| bytes < FILE_BYTES) {
            let (mut record, turn) = (sample.clone(), (seq - 1) / samples.len() as u64);
            record.shift_remove("hash");
            record.insert("seq".into(), seq.into());
            record.insert("call".into(), format!("{:016x}", seq.div_ceil(2)).into());
            record.insert("prev".into(), prev.into());
            let mut hashed = serde_json::to_string(&record)?
                .replace("CALLER", &format!("agent{}", turn % CALLERS))
                .replace("PROGRAM", &format!("app{}", turn % 13));
            hashed.pop();
            prev = hex::encode(Sha256::digest(&hashed));
            writeln!(file, r#"{hashed},"hash":"{prev}"}}"#)?;
            bytes += hashed.len() + 76;
        }
        file.into_inner()?.sync_all()?;
        files.push(path);
    }
    Ok(files)
}

fn seconds(mut command: Command) -> Result<f64> {
    let started = Instant::now();
    let status = command.stdout(Stdio::null()).status()?;
    let took = started.elapsed().as_secs_f64();
    if status.success() { Ok(took) } else { Err(format!("{command:?}: {status}").into()) }
}

/// The most memory that it was seen to hold, where there is a `/proc`.
fn peak_mib(mut command: Command) -> Result<f64> {
    let (mut child, mut peak) = (command.stdout(Stdio::null()).spawn()?, f64::NAN);
    while child.try_wait()?.is_none() {
        peak = process::status(child.id(), "VmHWM").map_or(peak, |kib| kib as f64 / 1024.0);
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(peak)
}

/// The medians of two commands, run in turns so that a busy moment of the machine falls on both.
fn compare(rounds: usize, commands: impl Fn() -> [Command; 2]) -> Result<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        for (command, times) in commands().into_iter().zip(&mut times) {
            times.push(seconds(command)?);
        }
    }
    Ok(times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times.get(rounds / 2).copied().unwrap_or(f64::NAN)
    }))
}

fn main() -> Result<()> {
    let (empty, tenth, whole) = (tempfile::tempdir()?, tempfile::tempdir()?, tempfile::tempdir()?);
    let (empty, tenth, whole, samples) = (empty.path(), tenth.path(), whole.path(), samples()?);
    write_log(tenth, &samples, RECORDS / 10)?;
    let files = write_log(whole, &samples, RECORDS)?;
    let bytes: u64 = files.iter().flat_map(fs::metadata).map(|file| file.len()).sum();
    println!("{RECORDS} records, {} MiB in {} files\n", bytes >> 20, files.len());

    println!(
        "{:<28} {:>8} {:>10} {:>7}   memory (for a tenth)",
        "audit", "time", "sha256sum", "ratio"
    );
    for args in COMMANDS {
        let audit = |home| guard(home, &format!("audit {args}"));
        let [ours, theirs] = compare(ROUNDS, || {
            let mut sha256sum = Command::new("sha256sum");
            sha256sum.args(&files);
            [audit(whole), sha256sum]
        })?;
        let (ratio, most, less) = (ours / theirs, peak_mib(audit(whole))?, peak_mib(audit(tenth))?);
        println!(
            "{args:<28} {ours:>6.2} s {theirs:>8.2} s {ratio:>6.2}x   {most:.0} MiB ({less:.0})"
        );
    }

    let [long, short] =
        compare(STARTS, || [whole, empty].map(|home| guard(home, "call list_uploads")))?;
    let (long, short) = (long * 1e3, short * 1e3);
    println!(
        "\nstart and one call: {long:.1} ms with that log, {short:.1} ms with a new one, {:.2}x",
        long / short
    );
    Ok(())
}
