//! The lowering of imports, assignments and deletions.

use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::{
    Alias, Expr, ExprList, ExprSubscript, ExprTuple, Operator, Stmt, StmtAssign, StmtAugAssign,
    StmtClassDef, StmtImportFrom,
};
use ruff_text_size::Ranged;

use super::edits::Lowering;
use super::survey::names;
use crate::failure::Failure;

/// The interpreter takes any other special method, and then never calls it.
const SPECIAL_METHODS: [&str; 10] =
    ["contains", "enter", "eq", "exit", "hash", "init", "iter", "next", "repr", "str"];

impl<'a> Lowering<'a> {
    /// None if only its parts may need lowering.
    pub(super) fn statement(&mut self, stmt: &'a Stmt) -> Option<String> {
        let parts = match stmt {
            Stmt::Import(import) => import.names.iter().map(|name| self.import(name)).collect(),
            Stmt::ImportFrom(import) => self.import_from(import)?,
            Stmt::Assign(assignment) => self.assignment(assignment)?,
            Stmt::AugAssign(update) => vec![self.update(update)?],
            Stmt::Delete(deletion) if deletion.targets.iter().all(Expr::is_subscript_expr) => {
                let items = deletion.targets.iter().filter_map(Expr::as_subscript_expr);
                items.map(|item| self.deletion(item)).collect()
            }
            Stmt::ClassDef(class) => {
                self.check_methods(class);
                return None;
            }
            _ => return None,
        };
        Some(parts.join("; "))
    }

    fn import(&mut self, alias: &'a Alias) -> String {
        let (module, local) = names(alias);
        match self.needs.module(module) {
            Some(supplied) => format!("{local} = {supplied}"),
            None => format!("import {}", self.written(alias)),
        }
    }

    fn import_from(&mut self, import: &'a StmtImportFrom) -> Option<Vec<String>> {
        let module = import.module.as_ref()?.as_str();
        if import.names.iter().any(|alias| alias.name.as_str() == "*") {
            self.refuse(import, "there is no `import *`. Name what you need.");
        }
        let supplied = self.needs.module(module)?;
        let binding = |(name, local)| format!("{local} = {supplied}.{name}");
        Some(import.names.iter().map(names).map(binding).collect())
    }

    /// The interpreter assigns to no slice, and unpacks only into names.
    fn assignment(&mut self, assignment: &'a StmtAssign) -> Option<Vec<String>> {
        let needs_help = |target: &Expr| match unpacked(target) {
            Some(inner) => !inner.iter().all(is_made_of_names),
            None => target.as_subscript_expr().is_some_and(|item| item.slice.is_slice_expr()),
        };
        if !assignment.targets.iter().any(needs_help) {
            return None;
        }
        let mut parts = vec![format!("_prelude_value = {}", self.lowered(&assignment.value))];
        assignment
            .targets
            .iter()
            .for_each(|target| self.assign(target, "_prelude_value", &mut parts));
        Some(parts)
    }

    fn assign(&mut self, target: &'a Expr, value: &str, parts: &mut Vec<String>) {
        if let Some(targets) = unpacked(target) {
            let name = |index| format!("{value}_{index}");
            let pattern = targets.iter().enumerate().map(|(index, target)| {
                format!("{}{},", if target.is_starred_expr() { "*" } else { "" }, name(index))
            });
            parts.push(format!("[{}] = {value}", pattern.collect::<String>()));
            for (index, target) in targets.iter().enumerate() {
                let target = target.as_starred_expr().map_or(target, |starred| &starred.value);
                self.assign(target, &name(index), parts);
            }
        } else if let Expr::Subscript(item) = target
            && let Expr::Slice(bounds) = &*item.slice
        {
            let arguments = [self.lowered(&item.value), self.bounds(bounds), value.to_owned()];
            parts.push(self.call("set_slice", &arguments));
        } else {
            parts.push(format!("{} = {value}", self.lowered(target)));
        }
    }

    /// The interpreter's `|=` and the like make a new set or list, which other names do not see.
    fn update(
        &mut self,
        StmtAugAssign { target, op, value, .. }: &'a StmtAugAssign,
    ) -> Option<String> {
        let helper = match op {
            Operator::Mult => "multiply_in_place",
            Operator::Mod => "modulo",
            _ if value.is_number_literal_expr() => return None,
            Operator::Add => "add_in_place",
            Operator::BitAnd => "and_in_place",
            Operator::BitOr => "or_in_place",
            Operator::BitXor => "xor_in_place",
            Operator::Sub => "subtract_in_place",
            _ => return None,
        };
        // The target is read and then written, and its parts are to be evaluated once.
        let (setup, target) = match &**target {
            Expr::Subscript(item) if item.slice.is_slice_expr() => return None,
            Expr::Subscript(item) => {
                let (whole, key) = (self.lowered(&item.value), self.lowered(&item.slice));
                (
                    format!("_prelude_whole = {whole}; _prelude_key = {key}; "),
                    "_prelude_whole[_prelude_key]",
                )
            }
            target if any_over_expr(target, Expr::is_call_expr) => return None,
            target => (String::new(), self.written(target)),
        };
        let arguments = [target.to_owned(), self.lowered(value)];
        Some(format!("{setup}{target} = {}", self.call(helper, &arguments)))
    }

    fn deletion(&mut self, ExprSubscript { value, slice, .. }: &'a ExprSubscript) -> String {
        let whole = self.lowered(value);
        let (helper, part) = match &**slice {
            Expr::Slice(bounds) => ("delete_slice", self.bounds(bounds)),
            key => ("delete_item", self.lowered(key)),
        };
        self.call(helper, &[whole, part])
    }

    fn check_methods(&mut self, class: &StmtClassDef) {
        for method in class.body.iter().filter_map(Stmt::as_function_def_stmt) {
            let special = method.name.strip_prefix("__").and_then(|name| name.strip_suffix("__"));
            if special.is_some_and(|name| !SPECIAL_METHODS.contains(&name)) {
                let why = format!("a class cannot have `{}`. Use a plain method.", method.name);
                self.refuse(&method.name, &why);
            }
        }
    }

    fn refuse(&mut self, node: impl Ranged, why: &str) {
        let error = format!("NotImplementedError: {why}");
        self.refusal.get_or_insert_with(|| Failure::at(self.source, node.start().into(), &error));
    }
}

fn unpacked(target: &Expr) -> Option<&[Expr]> {
    match target {
        Expr::Tuple(ExprTuple { elts, .. }) | Expr::List(ExprList { elts, .. }) => Some(elts),
        _ => None,
    }
}

fn is_made_of_names(target: &Expr) -> bool {
    !any_over_expr(target, |part| part.is_subscript_expr() || part.is_attribute_expr())
}
