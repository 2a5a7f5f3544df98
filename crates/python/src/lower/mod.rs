//! Rewriting code so that the prelude does what the interpreter lacks, or does unlike Python.
//! Every line keeps its number.

mod edits;
mod expressions;
mod statements;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, InterpolatedStringElement, Stmt};
use ruff_text_size::{Ranged, TextRange};

use self::edits::{Lowering, spliced};
use crate::failure::Failure;

pub(crate) struct Lowered {
    pub(crate) prelude: String,
    pub(crate) code: String,
}

pub(crate) fn lower(code: &str) -> Result<Lowered, Failure> {
    let module = ruff_python_parser::parse_module(code).map_err(|fault| {
        Failure::at(code, fault.location.start().into(), &format!("SyntaxError: {}", fault.error))
    })?;
    let mut lowering =
        Lowering { source: code, has_arrays: code.contains("bytearray"), ..Lowering::default() };
    match module.suite().split_last() {
        Some((Stmt::Expr(result), earlier)) if lowering.has_arrays => {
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
