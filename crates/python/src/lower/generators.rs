//! Generators are lists to the interpreter. These are the places where that would change an answer
//! most often, or go on calling tools.

use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{Expr, ExprCall, ExprGenerator};
use ruff_text_size::{Ranged, TextRange};

use super::edits::Lowering;

impl<'a> Lowering<'a> {
    /// `any`, `all` and `next` stop early.
    pub(super) fn search(&mut self, function: &str, call: &'a ExprCall) -> Option<String> {
        let (generator, default) = call.arguments.args.split_first()?;
        let is_search = matches!(function, "all" | "any" | "next") && self.is_builtin(function);
        // Its name would be bound inside the function that is made here.
        if !is_search || any_over_expr(generator, Expr::is_named_expr) {
            return None;
        }
        let offers = self.feeding("_prelude_offer", generator.as_generator_expr()?)?;
        let mut arguments = vec![format!("lambda _prelude_offer: {offers}")];
        arguments.extend(default.iter().map(|default| self.lowered(default)));
        Some(self.call(&format!("lazy_{function}"), &arguments))
    }

    /// In `seen.extend(x for x in xs if x not in seen)`, each item sees those before it.
    pub(super) fn extension(&mut self, list: &'a Expr, call: &'a ExprCall) -> Option<String> {
        let ([generator], name) = (&*call.arguments.args, &list.as_name_expr()?.id) else {
            return None;
        };
        let is_the_list = |part: &Expr| part.as_name_expr().is_some_and(|part| part.id == *name);
        let generator =
            generator.as_generator_expr().filter(|_| any_over_expr(generator, is_the_list))?;
        Some(format!("{} and None or None", self.feeding(&format!("{name}.append"), generator)?))
    }

    /// A `for` loop sees what it changes in the things that it counts or zips.
    pub(super) fn looping_over(&mut self, iterable: &'a Expr) -> Option<()> {
        let ExprCall { func, arguments, .. } = iterable.as_call_expr()?;
        let name = func.as_name_expr()?.id.as_str();
        (matches!(name, "enumerate" | "zip") && self.is_builtin(name)).then(|| {
            let helper = self.needs.helper(&format!("lazy_{name}"));
            self.replace(func.range(), &helper);
            self.visit_arguments(arguments);
        })
    }

    fn is_builtin(&self, name: &str) -> bool {
        !self.survey.bound.contains(name)
    }

    /// A list comprehension that calls `function` with each item.
    fn feeding(&mut self, function: &str, generator: &'a ExprGenerator) -> Option<String> {
        let ExprGenerator { elt, generators, .. } = generator;
        let clauses = TextRange::new(generators.first()?.start(), generators.last()?.end());
        let item = self.lowered(elt);
        let clauses = self.after(clauses, |this| {
            generators.iter().for_each(|clause| this.visit_comprehension(clause));
        });
        Some(format!("[{function}({item}) {clauses}]"))
    }
}
