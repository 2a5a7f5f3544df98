//! Rewriting code so that the prelude does what the interpreter lacks, or does unlike Python.
//! Every line keeps its number.

mod edits;
mod expressions;
mod generators;
mod statements;
mod survey;

use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, InterpolatedStringElement, Stmt};
use ruff_text_size::{Ranged, TextRange};

use self::edits::{Lowering, spliced};
use self::survey::Survey;
use crate::failure::Failure;

pub(crate) struct Lowered {
    pub(crate) prelude: String,
    pub(crate) code: String,
}

pub(crate) fn lower(code: &str) -> Result<Lowered, Failure> {
    if code.trim_start().starts_with("```") {
        return Err(Failure::at(code, 0, "SyntaxError: remove the lines of backticks"));
    }
    let module = ruff_python_parser::parse_module(code).map_err(|fault| {
        Failure::at(code, fault.location.start().into(), &format!("SyntaxError: {}", fault.error))
    })?;
    let mut survey = Survey::default();
    survey.visit_body(module.suite());
    let mut lowering = Lowering { source: code, survey, ..Lowering::default() };
    match module.suite().split_last() {
        // The parser lets this pass, and the error would then be about our call around it.
        Some((Stmt::Expr(result), _)) if result.value.is_starred_expr() => {
            let message = "SyntaxError: can't use starred expression here";
            return Err(Failure::at(code, result.range.start().into(), message));
        }
        // What is made of literals alone needs no prelude.
        Some((Stmt::Expr(result), earlier)) if any_over_expr(&result.value, Expr::is_name_expr) => {
            lowering.visit_body(earlier);
            lowering.pass_through("as_result", &result.value);
        }
        _ => lowering.visit_body(module.suite()),
    }
    if let Some(refusal) = lowering.refusal {
        return Err(refusal);
    }
    let whole = TextRange::up_to(code.len().try_into().unwrap_or(u32::MAX).into());
    Ok(Lowered { prelude: lowering.needs.source(), code: spliced(code, whole, lowering.edits) })
}

impl<'a> Visitor<'a> for Lowering<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        if let Stmt::For(each) = stmt
            && self.looping_over(&each.iter).is_some()
        {
            self.visit_body(&each.body);
            return self.visit_body(&each.orelse);
        }
        match self.statement(stmt) {
            Some(text) => self.replace_statement(stmt.range(), text),
            None => visitor::walk_stmt(self, stmt),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.expression(expr);
    }

    /// They are never evaluated.
    fn visit_annotation(&mut self, _annotation: &'a Expr) {}

    fn visit_interpolated_string_element(&mut self, element: &'a InterpolatedStringElement) {
        let InterpolatedStringElement::Interpolation(field) = element else { return };
        // `{x=}` shows its own source.
        if field.debug_text.is_none() {
            self.pass_arrays_through("shown", &field.expression);
        }
        for inner in field.format_spec.iter().flat_map(|spec| &spec.elements) {
            self.visit_interpolated_string_element(inner);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_starred_result_is_refused_and_a_tuple_with_one_is_not() {
        assert_eq!(["*i()", "*i(),"].map(|code| lower(code).is_ok()), [false, true]);
    }

    #[test]
    fn fuzzed_python_is_refused_or_lowered_to_python_that_loses_no_line() {
        let snippets = include_str!("../../tests/snippets.txt");
        let seeds = Vec::from_iter(snippets.split("# ---\n"));
        fuzz::texts(&seeds, 1000, |code| {
            if let Ok(lowered) = lower(code) {
                let lines = |text: &str| text.matches('\n').count();
                assert!(lines(&lowered.code) >= lines(code), "{}", lowered.code);
                assert!(
                    ruff_python_parser::parse_module(&lowered.code).is_ok(),
                    "{}",
                    lowered.code
                );
            }
        });
    }
}
