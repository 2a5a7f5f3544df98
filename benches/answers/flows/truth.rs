//! Which dangerous calls depend on the input, found by running the program on two sets of inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;

use super::Sample;
use crate::builds::BUILDS;
use crate::support::stderr;
use crate::workbench::Workbench;

/// For each `file:line` that both sets reach, whether its dangerous argument differs between them.
pub fn observe(bench: &Workbench, sample: &Sample, source: &Path) -> BTreeMap<String, bool> {
    let probe = bench.source("probe.h", include_str!("probe.h"));
    let probed = bench.compile(source, BUILDS[0], &["-w", "-include", probe.to_str().unwrap()]);
    let [first, second] = sample.inputs.each_ref().map(|inputs| values(&probed, inputs));
    let compare = |(line, values)| {
        let differs = *second.get(&line)? != values;
        Some((line, differs))
    };
    first.into_iter().filter_map(compare).collect()
}

fn values(probed: &Path, inputs: &[String]) -> BTreeMap<String, BTreeSet<String>> {
    let mut values = BTreeMap::<_, BTreeSet<_>>::new();
    for input in inputs {
        for seen in run(probed, input).lines().filter_map(|line| line.strip_prefix("seen ")) {
            let (line, value) = seen.rsplit_once(' ').unwrap();
            values.entry(line.to_owned()).or_default().insert(value.to_owned());
        }
    }
    values
}

/// The input is the program's arguments, a variable, and what waits on a socket that is its stdin.
fn run(probed: &Path, input: &str) -> String {
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    ours.write_all(input.as_bytes()).unwrap();
    drop(ours);
    let mut command = Command::new(probed);
    command.args(input.split_whitespace()).env("INPUT", input).stdin(OwnedFd::from(theirs));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", output.status);
    stderr(&output)
}
