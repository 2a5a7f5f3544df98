//! One word of a command, with its quoting taken off.

use std::ops::Range;
use std::path::PathBuf;

/// A word's place among all words of a command.
pub(super) type Id = usize;

/// Stands for what only running the command would tell. No real word holds one.
pub(super) const UNKNOWN: char = '\0';

#[derive(Debug, Default)]
pub(super) struct Word {
    pub(super) script: usize,
    pub(super) range: Range<usize>,
    /// The expansions and substitutions in it, which are never its text.
    pub(super) holes: Vec<Range<usize>>,
    /// As a glob, in which a backslash marks what was quoted.
    pub(super) pattern: String,
    /// Whether the shell may make several words of it.
    pub(super) may_split: bool,
    /// The words that its substitutions print.
    pub(super) carries: Vec<Id>,
    /// Where it may start from, if it is a relative path.
    pub(super) folders: Vec<PathBuf>,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(super) enum Kind {
    #[default]
    Path,
    /// A path that is listed but not opened, so what its glob finds does not matter.
    Listed,
    /// Judged only as it is written: a program's name, or a here-document.
    AsWritten,
    Text,
    /// A script that has been read in its own right.
    Script,
}

impl Word {
    pub(super) fn value(&self) -> String {
        unescape(&self.pattern)
    }

    pub(super) fn is_known(&self) -> bool {
        !self.pattern.contains(UNKNOWN)
    }

    /// The parts of its script that it spells out.
    pub(super) fn literal_parts(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [self.range.start].into_iter().chain(self.holes.iter().map(|hole| hole.end));
        let ends = self.holes.iter().map(|hole| hole.start).chain([self.range.end]);
        starts.zip(ends).map(|(start, end)| start..end)
    }
}

pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        escaped.extend("\\*?[]{},".contains(c).then_some('\\'));
        escaped.push(c);
    }
    escaped
}

pub(super) fn unescape(pattern: &str) -> String {
    without_backslashes(pattern, |_| true)
}

pub(super) fn in_double_quotes(text: &str) -> String {
    without_backslashes(text, |c| "$`\"\\\n".contains(c))
}

fn without_backslashes(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && is_escapable(next)) {
            Some('\n') => {}
            next => plain.push(next.unwrap_or(c)),
        }
    }
    plain
}

/// The characters of a pattern that were not quoted, each with its offset.
pub(super) fn unquoted(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    let mut is_escaped = false;
    pattern.char_indices().filter(move |&(_, c)| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && c == '\\';
        !was_escaped && !is_escaped
    })
}

pub(super) fn is_glob(pattern: &str) -> bool {
    unquoted(pattern).any(|(_, c)| "*?[".contains(c))
}
