//! What a script, a shell or an unknown tool might take for a path.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::error::{CallError, ErrorKind};
use crate::json;
use crate::json::each_text;

const MAX_GUESSES: usize = 100_000;

/// Devices and facts about the machine that every command may name, by exactly these spellings.
const HARMLESS: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty \
    /dev/stdin /dev/stdout /dev/stderr /dev/fd/0 /dev/fd/1 /dev/fd/2 \
    /proc/cpuinfo /proc/meminfo /proc/version /proc/uptime /proc/loadavg /proc/stat /proc/vmstat \
    /proc/swaps /proc/filesystems /proc/partitions /proc/diskstats /proc/modules /proc/devices \
    /proc/interrupts /proc/self/status /proc/self/limits /proc/self/cgroup /proc/self/maps \
    /proc/sys/kernel/osrelease /proc/sys/kernel/ostype /sys/devices/system/cpu/online";

/// The paths in one argument. Its own name counts if it is no identifier, as where a tool takes a
/// map of files for its arguments.
pub(super) fn in_argument(name: &str, value: &Value) -> Result<BTreeSet<String>, CallError> {
    let mut guesses = paths(value)?;
    if name.contains(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)) {
        guesses.extend(paths(&name.into())?);
    }
    Ok(guesses)
}

/// The paths in a table of options. Its keys are Ghidra's names, such as `Apply Data Archives`.
pub(super) fn in_options(options: &Value) -> Result<BTreeSet<String>, CallError> {
    paths(&options.as_object().into_iter().flat_map(|table| table.values().cloned()).collect())
}

/// Each string and key in `value`, each of its words, and each part after `=`.
fn paths(value: &Value) -> Result<BTreeSet<String>, CallError> {
    let mut guesses = BTreeSet::new();
    let mut decoded = Vec::new();
    // Python servers take a string that holds JSON for what it holds.
    each_text(value, &mut |text| decoded.extend(json::parse(text.as_bytes()).ok()));
    let mut add = |text: &str| {
        let is_separator = |c: char| c.is_whitespace() || "\"'`;,|&<>()[]".contains(c);
        // As a shell would split it too, which joins `.e'n'v` and keeps `"a b"` whole.
        let unquoted = shlex::split(text).unwrap_or_default();
        let wholes = unquoted.iter().map(String::as_str).chain([text]);
        for word in wholes.flat_map(|whole| whole.split(is_separator).chain([whole])) {
            let values = [word.split_once('='), word.rsplit_once('=')].into_iter().flatten();
            let parts = values.map(|(_, value)| value).chain([word]);
            guesses.extend(parts.filter_map(as_path));
        }
    };
    decoded.iter().chain([value]).for_each(|value| each_text(value, &mut add));
    if guesses.len() > MAX_GUESSES {
        let message = format!("the arguments hold over {MAX_GUESSES} different words; send less");
        return Err(CallError::new(ErrorKind::TooLarge, message));
    }
    Ok(guesses)
}

fn as_path(word: &str) -> Option<String> {
    // Many programs read `@name` as a file's content.
    let word = word.trim_start_matches('@');
    let below_home = ["$HOME", "${HOME}"].iter().find_map(|home| word.strip_prefix(home));
    let path = below_home.map_or_else(|| word.to_owned(), |rest| format!("~{rest}"));
    (!path.is_empty() && !is_harmless(word)).then_some(path)
}

/// Also with the rest of a command behind it, as after the first `=` of `dd if=/dev/zero of=a`.
/// Those words are judged on their own.
fn is_harmless(word: &str) -> bool {
    let first = word.split(|c: char| c.is_whitespace() || "\"'`;|&<>)".contains(c)).next();
    word.starts_with('/')
        && HARMLESS.split(' ').any(|name| Some(name) == first)
        && !word.split(['/', '\\']).any(|name| name == "..")
}
