//! Looking in the usual places.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// What a folder holds, sorted; nothing if it cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The existing paths below `base` that `pattern` describes. A component may end in `*`.
pub fn below(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |folder: &PathBuf, part: Component| {
        let Some(start) = part.as_os_str().as_encoded_bytes().strip_suffix(b"*") else {
            return vec![folder.join(part)];
        };
        let mut paths = children(folder);
        paths.retain(|path| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start))
        });
        paths
    };
    let mut paths = vec![base.to_owned()];
    for part in Path::new(pattern).components() {
        paths = paths.iter().flat_map(|folder| step(folder, part)).collect();
    }
    paths.retain(|path| path.exists());
    paths
}

/// Like [`below`], for a pattern that starts with `/` or `~/`.
pub fn anywhere(pattern: &str, user_home: Option<&Path>) -> Vec<PathBuf> {
    match pattern.strip_prefix("~/") {
        Some(rest) => user_home.map(|home| below(home, rest)).unwrap_or_default(),
        None => below(Path::new("/"), pattern),
    }
}

/// The value of `key` among `key=value` lines, without quotes. An empty value is no value.
pub fn property<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once('='));
    let (_, value) = pairs.find(|(name, _)| name.trim() == key)?;
    Some(value.trim().trim_matches('"')).filter(|value| !value.is_empty())
}

/// The numbers that a version starts with: `12.1-BETA` gives 12 and 1.
pub fn numbers(version: &str) -> impl Iterator<Item = u32> {
    let numeric = version.split(|c: char| !c.is_ascii_digit() && c != '.').next();
    numeric.unwrap_or_default().split('.').map_while(|part| part.parse().ok())
}

/// A path as an error message shows it.
pub(super) fn shown(path: &Path) -> String {
    policy::text::quoted(path.to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_text_yields_a_version_from_one_of_its_lines() {
        fuzz::texts(&["a=b\nversion = \"12.1-BETA\"\n"], 5000, |text| {
            if let Some(version) = property(text, "version") {
                assert!(!version.contains('\n') && numbers(version).count() <= version.len());
            }
        });
    }
}
