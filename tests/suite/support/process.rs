//! Linux's account of a process, from `/proc`.

use std::fs;

const TICKS_PER_SECOND: f64 = 100.0;

/// The number in a line of its status, such as `PPid`. None once it has ended.
pub fn status(process: u32, field: &str) -> Option<u64> {
    let lines = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let value = lines.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}

/// Such a line about memory, such as `VmRSS`, in bytes.
pub fn memory(process: u32, field: &str) -> u64 {
    status(process, field).unwrap() << 10
}

/// Those of all its threads.
pub fn children(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    lists.split_whitespace().map(|child| child.parse().unwrap()).collect()
}

/// The processor time of a process and of the children that it has waited for.
pub fn own_seconds(process: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    // After the name come eleven fields, and then its own times and those of its ended children.
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    let ticks: u64 = fields.skip(11).take(4).map(|field| field.parse::<u64>().unwrap()).sum();
    ticks as f64 / TICKS_PER_SECOND
}

/// The same, with that of the descendants that still run.
pub fn seconds(process: u32) -> f64 {
    own_seconds(process) + children(process).into_iter().map(seconds).sum::<f64>()
}
