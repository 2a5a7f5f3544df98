//! Where a command's input comes from, and where its output goes.

use tree_sitter::Node;

use super::Walk;
use crate::surfaces::hook::shell::options::{Arg, among};
use crate::surfaces::hook::shell::tree::{field, is_word, parts};
use crate::surfaces::hook::shell::word::{Id, Kind, UNKNOWN};

/// What redirections do to a command.
#[derive(Default)]
pub(super) struct Redirected {
    pub(super) input: Vec<Id>,
    /// The grammar leaves the words after a redirection with it.
    pub(super) arguments: Vec<Id>,
    to_file: bool,
    to_unknown: bool,
}

impl Walk<'_> {
    pub(super) fn redirections(&mut self, redirects: &[Node<'_>]) -> Redirected {
        let (mut all, mut pending) =
            (Redirected::default(), Vec::from_iter(redirects.iter().rev().copied()));
        while let Some(node) = pending.pop() {
            match node.kind() {
                "file_redirect" => self.file_redirect(node, &mut all),
                "herestring_redirect" => {
                    all.input.extend(
                        parts(node).into_iter().filter(|p| is_word(*p)).map(|p| self.word(p)),
                    );
                }
                "heredoc_redirect" => {
                    all.input.extend(self.here_document(node));
                    all.arguments.extend(field(node, "argument").into_iter().map(|a| self.word(a)));
                    pending.extend(field(node, "redirect").into_iter().rev());
                }
                _ => _ = self.visit(node, Vec::new(), &[]),
            }
        }
        all
    }

    fn file_redirect(&mut self, node: Node<'_>, all: &mut Redirected) {
        let operator = node.children(&mut node.walk()).find(|part| !part.is_named());
        let operator = operator.map_or("", |operator| operator.kind());
        let words: Vec<_> = field(node, "destination").into_iter().map(|d| self.word(d)).collect();
        let mut words = self.args(&words).into_iter();
        let target = if operator.ends_with('-') { None } else { words.next() };
        all.arguments.extend(words.map(|word| word.id));
        let Some(Arg { id, value }) = target.filter(|_| operator.contains('>')) else { return };
        if operator == ">&" || value.starts_with("/dev/") {
            if among("1 2", &value) {
                self.mark(&[id], Kind::AsWritten);
            }
            all.to_unknown |= !among("1 2 /dev/null /dev/stderr /dev/stdout", &value);
        } else if value.contains(UNKNOWN) {
            all.to_unknown = true;
        } else {
            let descriptor = node.child_by_field_name("descriptor");
            all.to_file |= descriptor.is_none_or(|number| self.source(number.byte_range()) == "1");
        }
    }

    /// What is left on the output after the redirections.
    pub(super) fn send(&mut self, mut printed: Vec<Id>, redirected: &Redirected) -> Vec<Id> {
        if redirected.to_unknown {
            printed.clear();
            self.stored.clear();
        } else if redirected.to_file {
            self.stored.append(&mut printed);
        }
        printed
    }
}
