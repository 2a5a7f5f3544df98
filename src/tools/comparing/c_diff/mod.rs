//! A diff of decompiled C, without what differs between any two builds.

mod renaming;
mod statements;

use std::collections::{HashMap, HashSet};

use similar::{ChangeTag, DiffOp, group_diff_ops};

pub use self::renaming::Code;
use self::renaming::Text;
use self::statements::{Statement, statements};
use super::alignment::differences;

const CONTEXT: usize = 2;

/// A statement, in the names that both sides share.
struct Line {
    number: usize,
    words: Vec<String>,
    shown: String,
}

/// `functions` has the new name for each old one.
pub fn unified(old: &Code, new: &Code, functions: &HashMap<String, String>) -> String {
    let [old, new] = [old, new].map(|code| Text::new(code, statements(&code.c)));
    let (mut for_old, mut for_new) = (HashMap::new(), HashMap::new());
    let in_new: HashSet<_> = new.statements.iter().flat_map(Statement::words).collect();
    for (a, b) in renaming::pairs(&old, &new, functions) {
        let is_better = new.is_made_up(b) && !old.is_made_up(a) && !in_new.contains(a);
        let name = if is_better { a } else { b };
        for_old.insert(a, name);
        for_new.insert(b, name);
    }
    // An old name that is left over must not pass for the new one that is spelled the same.
    let is_misleading = |word: &str| old.is_made_up(word) && for_new.contains_key(word);
    let before = lines(&old, &for_old, is_misleading);
    let after = lines(&new, &for_new, |_| false);
    let words = |lines: &[Line]| Vec::from_iter(lines.iter().map(|line| line.words.join(" ")));
    let hunks = group_diff_ops(differences(&words(&before), &words(&after)), CONTEXT);
    hunks.iter().map(|ops| hunk(ops, &before, &after)).collect()
}

/// Declarations are sorted, and that of a variable that only one side has is told by its use.
fn lines(
    text: &Text,
    names: &HashMap<&str, &str>,
    is_misleading: impl Fn(&str) -> bool,
) -> Vec<Line> {
    let word = |token: &str| match names.get(token) {
        Some(name) => (*name).to_owned(),
        None if is_misleading(token) => format!("old_{token}"),
        None => token.to_owned(),
    };
    let is_telling = |it: &&Statement| {
        it.declares.is_none_or(|name| names.contains_key(name) || it.words().any(|it| it == "["))
    };
    let line = |statement: &Statement| {
        let words = Vec::from_iter(statement.words().map(word));
        let spaces = statement.tokens.iter().map(|(is_apart, _)| if *is_apart { " " } else { "" });
        let text: String = spaces.zip(&words).flat_map(|(space, word)| [space, word]).collect();
        let shown = " ".repeat(statement.indent) + text.trim_start();
        Line { number: statement.line, words, shown }
    };
    let mut kept = Vec::from_iter(text.statements.iter().filter(is_telling));
    if let Some((_head, body)) = kept.split_first_mut() {
        body.sort_by_cached_key(|it| (it.declares.is_none(), it.declares.map(word)));
    }
    kept.into_iter().map(line).collect()
}

/// Its head has the numbers of the first lines that differ, as `decompile_function` counts them.
fn hunk(ops: &[DiffOp], before: &[Line], after: &[Line]) -> String {
    let first = ops.iter().find(|op| !matches!(op, DiffOp::Equal { .. }));
    let Some((_, old, new)) = first.map(DiffOp::as_tag_tuple) else { return String::new() };
    let number =
        |lines: &[Line], at: usize| lines.get(at).or(lines.last()).map_or(0, |it| it.number);
    let mut text = format!("@@ -{} +{} @@\n", number(before, old.start), number(after, new.start));
    let mut add = |tag: ChangeTag, lines: Option<&[Line]>| {
        text.extend(lines.into_iter().flatten().map(|line| format!("{tag}{}\n", line.shown)));
    };
    for op in ops {
        if let DiffOp::Equal { .. } = op {
            add(ChangeTag::Equal, after.get(op.new_range()));
        } else {
            add(ChangeTag::Delete, before.get(op.old_range()));
            add(ChangeTag::Insert, after.get(op.new_range()));
        }
    }
    text
}

#[cfg(test)]
mod tests;
