//! Spelling out one word: taking its quotes off, and filling in what is known of its expansions.

use std::ops::Range;

use tree_sitter::Node;

use super::Walk;
use crate::surfaces::hook::shell::expand::MAX_WORD_BYTES;
use crate::surfaces::hook::shell::tree::{self, is_expansion, parts};
use crate::surfaces::hook::shell::word::{
    Id, Kind, UNKNOWN, Word, escape, in_double_quotes, is_glob, unquoted,
};

impl Walk<'_> {
    pub(super) fn word(&mut self, node: Node<'_>) -> Id {
        let mut word = Word { range: node.byte_range(), ..Word::default() };
        self.spell(node, &mut word);
        word.may_split |= is_glob(&word.pattern) || unquoted(&word.pattern).any(|(_, c)| c == '{');
        self.add(word)
    }

    pub(super) fn here_document(&mut self, node: Node<'_>) -> Option<Id> {
        let part = |kind| parts(node).into_iter().find(|part| part.kind() == kind);
        let (start, body) = (part("heredoc_start")?, part("heredoc_body")?);
        let mut word = Word { range: body.byte_range(), kind: Kind::AsWritten, ..Word::default() };
        if self.source(start.byte_range()).contains(['\'', '"', '\\']) {
            word.pattern = escape(self.source(body.byte_range()));
        } else {
            self.quoted(body, body.byte_range(), &mut word);
            let is_misread = word.literal_parts().any(|p| tree::has_substitution(self.source(p)));
            self.found.is_doubtful |= is_misread;
        }
        Some(self.add(word))
    }

    fn spell(&mut self, node: Node<'_>, word: &mut Word) {
        let (Range { start, end }, source) = (node.byte_range(), self.source(node.byte_range()));
        let inner = |skipped| start + skipped..end.saturating_sub(1);
        match node.kind() {
            "command_name" | "concatenation" | "translated_string" => {
                node.children(&mut node.walk()).for_each(|part| self.spell(part, word));
            }
            "raw_string" => word.pattern += &escape(self.source(inner(1))),
            "ansi_c_string" if !source.contains('\\') => {
                word.pattern += &escape(self.source(inner(2)))
            }
            "ansi_c_string" => word.pattern.push(UNKNOWN),
            "string" => self.quoted(node, inner(1), word),
            "brace_expression" => word.pattern += "[0-9]*",
            _ if node.named_child_count() > 0 || is_expansion(node) => {
                word.may_split = true;
                self.expansion(node, word);
            }
            _ => {
                word.pattern += source;
                self.found.is_doubtful |= tree::has_line_break(source);
            }
        }
    }

    /// The `range` of `node`, as between double quotes.
    fn quoted(&mut self, node: Node<'_>, range: Range<usize>, word: &mut Word) {
        let mut at = range.start;
        for part in parts(node).into_iter().filter(|part| is_expansion(*part)) {
            word.pattern += &escape(&in_double_quotes(self.source(at..part.start_byte())));
            self.expansion(part, word);
            at = part.end_byte();
        }
        word.pattern += &escape(&in_double_quotes(self.source(at..range.end)));
    }

    fn expansion(&mut self, node: Node<'_>, word: &mut Word) {
        word.holes.push(node.byte_range());
        let source = self.source(node.byte_range()).trim_start();
        let name = source.strip_prefix("${").and_then(|name| name.strip_suffix('}'));
        let name = name.or(source.strip_prefix('$')).unwrap_or(source);
        let value = match (self.variables.get(name), name) {
            // Assignments can double a value at each step.
            (Some(value), _) => {
                Some(value.as_str()).filter(|v| v.len() + word.pattern.len() <= MAX_WORD_BYTES)
            }
            (None, "HOME") => Some("~"),
            (None, "PWD" | "(pwd)" | "`pwd`") => Some("."),
            (None, _) => None,
        };
        match value {
            Some(value) => word.pattern += value,
            None => word.pattern.push(UNKNOWN),
        }
        // `$_` is the last word of the command before, be that text or not.
        self.found.is_doubtful |= name == "_" || tree::has_nested_backticks(source);
        let printed = self.deeper(|walk| walk.in_subshell(|walk| walk.statements(node)));
        // As in `cat $(cat list)`.
        if node.kind().ends_with("_substitution") {
            self.stored.clear();
        }
        if node.kind() == "command_substitution" {
            word.carries.extend(printed);
        }
    }
}
