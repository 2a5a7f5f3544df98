//! Edits of the source, which keep the numbers of its lines.

use ruff_python_ast::Expr;
use ruff_python_ast::visitor::Visitor;
use ruff_text_size::{Ranged, TextRange};

use super::survey::Survey;
use crate::failure::Failure;
use crate::prelude::Needs;

#[derive(Default)]
pub(super) struct Lowering<'a> {
    pub(super) source: &'a str,
    pub(super) edits: Vec<(TextRange, String)>,
    pub(super) needs: Needs,
    pub(super) refusal: Option<Failure>,
    pub(super) survey: Survey<'a>,
}

impl<'a> Lowering<'a> {
    pub(super) fn written(&self, node: impl Ranged) -> &'a str {
        slice(self.source, node.range())
    }

    /// The source of `range` with the edits that `visit` makes.
    pub(super) fn after(&mut self, range: TextRange, visit: impl FnOnce(&mut Self)) -> String {
        let outer = std::mem::take(&mut self.edits);
        visit(self);
        spliced(self.source, range, std::mem::replace(&mut self.edits, outer))
    }

    /// In parentheses, so that it can stand anywhere.
    pub(super) fn lowered(&mut self, expr: &'a Expr) -> String {
        format!("({})", self.after(expr.range(), |this| this.visit_expr(expr)))
    }

    pub(super) fn call(&mut self, helper: &str, arguments: &[String]) -> String {
        format!("{}({})", self.needs.helper(helper), arguments.join(", "))
    }

    /// Makes `helper(expr)` of `expr`.
    pub(super) fn pass_through(&mut self, helper: &str, expr: &'a Expr) {
        let argument = self.lowered(expr);
        let text = self.call(helper, &[argument]);
        self.replace(expr.range(), &text);
    }

    pub(super) fn pass_arrays_through(&mut self, helper: &str, expr: &'a Expr) {
        match expr {
            _ if !self.survey.has_arrays || expr.is_literal_expr() => self.visit_expr(expr),
            Expr::Starred(starred) => self.pass_through(helper, &starred.value),
            _ => self.pass_through(helper, expr),
        }
    }

    pub(super) fn replace(&mut self, range: TextRange, text: &str) {
        self.edits.push((range, format!("({text}{})", self.lost_lines(range, text))));
    }

    pub(super) fn replace_statement(&mut self, range: TextRange, text: String) {
        let lost = self.lost_lines(range, &text);
        let text = if lost.is_empty() { text } else { format!("{text}; (None{lost})") };
        self.edits.push((range, text));
    }

    fn lost_lines(&self, range: TextRange, text: &str) -> String {
        let count = |text: &str| text.matches('\n').count();
        "\n".repeat(count(self.written(range)).saturating_sub(count(text)))
    }
}

fn slice(source: &str, range: TextRange) -> &str {
    source.get(range.start().into()..range.end().into()).unwrap_or_default()
}

pub(super) fn spliced(
    source: &str,
    range: TextRange,
    mut edits: Vec<(TextRange, String)>,
) -> String {
    edits.sort_by_key(|(range, _)| range.start());
    let (mut text, mut done) = (String::new(), range.start());
    for (edited, new) in &edits {
        text.extend([slice(source, TextRange::new(done, edited.start())), new]);
        done = edited.end();
    }
    text + slice(source, TextRange::new(done, range.end()))
}
