//! From a command's words to what is to be judged.

use std::collections::BTreeSet;
use std::path::PathBuf;

use guard::error::CallError;

use super::expand::{Disk, MAX_WORD_BYTES, braces, from, names_in_filter, too_large};
use super::word::{Id, Kind, Word, unescape};

const MAX_PATHS: usize = 100_000;
/// Variables, braces and `cd` each multiply a command's text. This bounds what is made of it.
const MAX_MADE_BYTES: usize = 64 << 20;
/// What a word or a path costs besides its text.
const BYTES_FOR_EACH: usize = 64;

#[derive(Default)]
pub(super) struct Findings {
    /// The command, then each script that it gives to a shell.
    pub(super) scripts: Vec<String>,
    pub(super) words: Vec<Word>,
    pub(super) removed: Vec<Id>,
    pub(super) filters: Vec<String>,
    /// Whether the command may mean something else than was read, so that nothing counts as text.
    pub(super) is_doubtful: bool,
    pub(super) made: Made,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Made(usize);

impl Made {
    /// Counts `text`, as it is from each of `folders`. False once there is too much.
    pub(super) fn admits(&mut self, text: &str, folders: &[PathBuf]) -> bool {
        let each = |folder: &PathBuf| BYTES_FOR_EACH + folder.as_os_str().len() + text.len();
        self.0 = self.0.saturating_add(folders.iter().map(each).sum());
        self.0 <= MAX_MADE_BYTES
    }

    fn count(&mut self, text: &str, folders: &[PathBuf]) -> Result<(), CallError> {
        let refusal = || too_large(format!("words stand for over {MAX_MADE_BYTES} bytes"));
        self.admits(text, folders).then_some(()).ok_or_else(refusal)
    }
}

#[derive(Default)]
pub struct Reading {
    /// The scripts to judge in place of the command, if some of it is only text.
    pub without_text: Option<Vec<String>>,
    /// The paths that it reaches without spelling them out.
    pub paths: BTreeSet<String>,
    /// What it removes or moves, with all that is in there.
    pub removed: Vec<PathBuf>,
}

impl Findings {
    pub(super) fn into_reading(self, disk: &Disk<'_>) -> Result<Reading, CallError> {
        let (mut reading, mut made) = (Reading::default(), self.made);
        // The walk has left out whatever was too much.
        made.count("", &[])?;
        let removed = BTreeSet::from_iter(&self.removed);
        for (id, word) in self.words.iter().enumerate() {
            let is_path = matches!(word.kind, Kind::Path | Kind::Listed);
            if !is_path || !word.is_known() || word.pattern.len() > MAX_WORD_BYTES {
                continue;
            }
            let written = self.scripts.get(word.script).and_then(|s| s.get(word.range.clone()));
            for path in paths(word, disk, &mut made)? {
                reading.removed.extend(removed.contains(&id).then(|| disk.at(&path)));
                let path = path.to_string_lossy().into_owned();
                if written.is_none_or(|written| written.trim_matches(['"', '\'']) != path) {
                    reading.paths.insert(path);
                }
            }
            if reading.paths.len().max(reading.removed.len()) > MAX_PATHS {
                return Err(too_large(format!("words stand for over {MAX_PATHS} paths")));
            }
        }
        for filter in &self.filters {
            for name in names_in_filter(filter)? {
                made.count(&name, &[PathBuf::new()])?;
                reading.paths.insert(name);
            }
        }
        if !self.is_doubtful && self.words.iter().any(|word| word.kind == Kind::Text) {
            let scripts = self.scripts.iter().enumerate();
            reading.without_text = Some(scripts.map(|(n, text)| self.blanked(n, text)).collect());
        }
        Ok(reading)
    }

    fn blanked(&self, script: usize, source: &str) -> String {
        let is_gone = |word: &&Word| matches!(word.kind, Kind::Text | Kind::Script);
        let gone = self.words.iter().filter(|word| word.script == script).filter(is_gone);
        let mut parts: Vec<_> = gone.flat_map(Word::literal_parts).collect();
        parts.sort_by_key(|part| part.start);
        let (mut rest, mut at) = (String::new(), 0);
        for part in parts {
            rest.extend([source.get(at..part.start).unwrap_or_default(), " "]);
            at = at.max(part.end);
        }
        rest + source.get(at..).unwrap_or_default()
    }
}

fn paths(word: &Word, disk: &Disk<'_>, made: &mut Made) -> Result<Vec<PathBuf>, CallError> {
    let mut paths = Vec::new();
    for pattern in braces(&word.pattern)?.iter().filter(|pattern| !pattern.is_empty()) {
        made.count(pattern, &word.folders)?;
        let value = unescape(pattern);
        for folder in &word.folders {
            // As in `--file=x` and `if=x`.
            paths.extend(value.split_once('=').map(|(_, value)| from(folder, value)));
            match word.kind {
                _ if value.starts_with('-') => paths.push(value.clone().into()),
                Kind::Listed => paths.push(from(folder, &value)),
                _ => paths.extend(disk.glob(folder, pattern)?),
            }
        }
    }
    Ok(paths)
}
