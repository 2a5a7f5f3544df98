//! Bash's grammar, and the places where the parser is known to read otherwise than Bash.

use tree_sitter::{Node, Parser, Tree};

use super::word::unquoted;

const MAX_SCRIPT_BYTES: usize = 1 << 20;

pub(super) fn parse(script: &str) -> Option<Tree> {
    if script.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    // To Bash all of these are letters, while the parser takes some for spaces. Offsets are kept.
    let is_plain = |byte: u8| byte.is_ascii_graphic() || b" \t\n".contains(&byte);
    let plain: Vec<_> = script.bytes().map(|b| if is_plain(b) { b } else { b'x' }).collect();
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(plain, None)
}

pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

pub(super) fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

pub(super) fn is_expansion(node: Node<'_>) -> bool {
    node.kind().ends_with("expansion") || node.kind().ends_with("_substitution")
}

pub(super) fn is_word(node: Node<'_>) -> bool {
    let is_literal = matches!(node.kind(), "word" | "number" | "concatenation" | "string");
    is_literal || node.kind().ends_with("_string") || is_expansion(node)
}

/// A line that starts with a backslash is taken for more of the command before it.
pub(super) fn has_line_break(unquoted_text: &str) -> bool {
    unquoted(unquoted_text).any(|(_, c)| c == '\n')
}

/// In a here-document, backticks and some `$(` are taken for text.
pub(super) fn has_substitution(text: &str) -> bool {
    let is_opening = |at: usize| text.get(at..).is_some_and(|rest| rest.starts_with("$("));
    unquoted(text).any(|(at, c)| c == '`' || is_opening(at))
}

/// Backticks within backticks are taken for text too.
pub(super) fn has_nested_backticks(substitution: &str) -> bool {
    !substitution.starts_with("$(") && substitution.contains("\\`")
}
