//! What has to be known of all the code before any of it is lowered.

use std::collections::BTreeSet;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Alias, Expr, Parameter, Stmt};

const CODECS: [&str; 2] = ["base64", "binascii"];

#[derive(Default)]
pub(super) struct Survey<'a> {
    /// Only code that names `bytearray` can have one, so no other pays for it.
    pub(super) has_arrays: bool,
    /// The same for the matches of `re`.
    pub(super) has_matches: bool,
    /// The names of `base64`, `binascii` and what was imported from them.
    pub(super) codecs: BTreeSet<&'a str>,
    /// Names that the code gives a value somewhere, and which may so be no builtin.
    pub(super) bound: BTreeSet<&'a str>,
}

impl<'a> Visitor<'a> for Survey<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Import(import) => {
                import.names.iter().for_each(|alias| self.note_import(&alias.name, alias));
            }
            Stmt::ImportFrom(import) => {
                let module = import.module.as_ref().map_or("", |module| module.as_str());
                import.names.iter().for_each(|alias| self.note_import(module, alias));
            }
            Stmt::FunctionDef(function) => _ = self.bound.insert(&function.name),
            _ => {}
        }
        visitor::walk_stmt(self, stmt);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        if let Expr::Name(name) = expr {
            self.has_arrays |= name.id == "bytearray";
            self.bound.extend(name.ctx.is_store().then_some(name.id.as_str()));
        }
        visitor::walk_expr(self, expr);
    }

    fn visit_parameter(&mut self, parameter: &'a Parameter) {
        self.bound.insert(&parameter.name);
    }
}

impl<'a> Survey<'a> {
    fn note_import(&mut self, module: &str, alias: &'a Alias) {
        self.has_matches |= module == "re";
        self.codecs.extend(CODECS.contains(&module).then_some(names(alias).1));
    }
}

/// What is imported, and as what.
pub(super) fn names(alias: &Alias) -> (&str, &str) {
    (&alias.name, alias.asname.as_ref().unwrap_or(&alias.name))
}
