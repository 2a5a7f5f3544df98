//! The lowering of operators, methods and calls.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{
    CmpOp, Expr, ExprAttribute, ExprBinOp, ExprCall, ExprCompare, ExprSlice, ExprSubscript,
    Operator,
};
use ruff_text_size::Ranged;

use super::edits::Lowering;

/// Attributes that `prelude/methods.py` has for some type.
const SUPPLIED: &str = "bit_count bit_length count decode difference_update encode find from_bytes \
    from_iterable fromhex index intersection intersection_update isprintable kind maketrans \
    message rfind rindex sort to_bytes translate union update";

/// Further methods that a `bytearray` has, or may be given to.
const OF_ARRAYS: &str = "append center endswith extend hex isalnum isalpha isascii isdigit islower \
    isspace isupper join ljust lower lstrip partition pop removeprefix removesuffix replace rjust \
    rpartition rsplit rstrip split splitlines startswith strip upper";

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

impl<'a> Lowering<'a> {
    pub(super) fn expression(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) => self.needs.note_name(&name.id),
            Expr::Attribute(attribute) if self.is_supplied(attribute) => {
                let arguments = [self.lowered(&attribute.value), format!("'{}'", attribute.attr)];
                let owner = self.call("owner", &arguments);
                self.replace(attribute.value.range(), &owner);
            }
            Expr::BinOp(operation) => self.operation(operation),
            Expr::Call(call) => self.invocation(call),
            Expr::Compare(comparison) => self.comparison(comparison),
            Expr::Subscript(subscript) if subscript.ctx.is_load() => self.subscript(subscript),
            _ => visitor::walk_expr(self, expr),
        }
    }

    fn is_supplied(&self, ExprAttribute { attr, ctx, .. }: &ExprAttribute) -> bool {
        ctx.is_load()
            && (is_among(SUPPLIED, attr) || self.survey.has_arrays && is_among(OF_ARRAYS, attr))
    }

    fn operation(&mut self, ExprBinOp { range, left, op, right, .. }: &'a ExprBinOp) {
        let has_number = left.is_number_literal_expr() || right.is_number_literal_expr();
        let has_truth = left.is_compare_expr() || right.is_compare_expr();
        let helper = match op {
            Operator::Mod => "modulo",
            Operator::Add if has_truth || self.survey.has_arrays && !has_number => "add",
            Operator::Sub if has_truth => "subtract",
            _ => return [left, right].into_iter().for_each(|side| self.visit_expr(side)),
        };
        let sides = [self.lowered(left), self.lowered(right)];
        let text = self.call(helper, &sides);
        self.replace(*range, &text);
    }

    fn comparison(&mut self, ExprCompare { range, left, ops, comparators, .. }: &'a ExprCompare) {
        match (&**ops, &**comparators) {
            ([op @ (CmpOp::In | CmpOp::NotIn)], [right]) if !left.is_string_literal_expr() => {
                let sides = [self.lowered(left), self.lowered(right)];
                let negation = if *op == CmpOp::NotIn { "not " } else { "" };
                let helper = if self.survey.has_arrays { "is_in_with_arrays" } else { "is_in" };
                let text = self.call(helper, &sides);
                self.replace(*range, &format!("{negation}{text}"));
            }
            _ => {
                let sides = || [&**left].into_iter().chain(comparators);
                let is_about_content = !sides().any(Expr::is_number_literal_expr)
                    && !ops.iter().any(|op| matches!(op, CmpOp::Is | CmpOp::IsNot));
                for side in sides() {
                    match is_about_content {
                        true => self.pass_arrays_through("frozen", side),
                        false => self.visit_expr(side),
                    }
                }
            }
        }
    }

    fn subscript(&mut self, ExprSubscript { range, value, slice, .. }: &'a ExprSubscript) {
        match &**slice {
            Expr::Slice(bounds) if self.survey.has_arrays => {
                let arguments = [self.lowered(value), self.bounds(bounds)];
                let text = self.call("get_slice", &arguments);
                self.replace(*range, &text);
            }
            index => {
                match self.survey.has_matches && !index.is_slice_expr() {
                    true => self.pass_through("indexable", value),
                    false => self.visit_expr(value),
                }
                self.visit_expr(index);
            }
        }
    }

    /// As three arguments.
    pub(super) fn bounds(&mut self, ExprSlice { lower, upper, step, .. }: &'a ExprSlice) -> String {
        let bound = |bound: &'a Option<Box<Expr>>| match bound {
            Some(bound) => self.lowered(bound),
            None => "None".to_owned(),
        };
        [lower, upper, step].map(bound).join(", ")
    }

    fn invocation(&mut self, call: &'a ExprCall) {
        let ExprCall { func, arguments, .. } = call;
        let (owner, name) = match &**func {
            Expr::Name(name) => (None, name.id.as_str()),
            Expr::Attribute(attribute) => (Some(&*attribute.value), attribute.attr.as_str()),
            _ => (None, ""),
        };
        let function = if owner.is_none() { name } else { "" };
        let extended = owner.filter(|_| name == "extend");
        if let Some(text) = self.search(function, call).or_else(|| self.extension(extended?, call))
        {
            return self.replace(call.range(), &text);
        }
        match function {
            "bytes" => self.pass_through("maker", func),
            "str" | "type" if self.survey.has_arrays || arguments.len() > 1 => {
                self.pass_through("maker", func);
            }
            _ => self.visit_expr(func),
        }

        let root = owner.and_then(Expr::as_name_expr).map_or(function, |root| &root.id);
        let takes_bytes = self.survey.codecs.contains(root)
            || owner.is_some() && name != "append" && name != "extend" && is_among(OF_ARRAYS, name);
        for (index, argument) in arguments.args.iter().enumerate() {
            match function {
                "map" | "filter" if index == 0 => self.as_function(argument),
                "print" | "repr" => self.pass_arrays_through("shown", argument),
                _ if name == "format" => self.pass_arrays_through("shown", argument),
                _ if takes_bytes => self.pass_arrays_through("frozen", argument),
                _ => self.visit_expr(argument),
            }
        }
        for keyword in &arguments.keywords {
            let is_key = keyword.arg.as_ref().is_some_and(|name| name == "key");
            match is_key && is_among("groupby max min sort sorted", name) {
                true => self.as_function(&keyword.value),
                false => self.visit_expr(&keyword.value),
            }
        }
    }

    /// The interpreter's own methods, such as `counts.get` and `str.lower`, can only be called.
    fn as_function(&mut self, expr: &'a Expr) {
        let Expr::Attribute(ExprAttribute { value, attr, .. }) = expr else {
            return self.visit_expr(expr);
        };
        let is_unbound = is_among("bytes dict int list str", self.written(&**value))
            && !is_among("from_bytes fromhex", attr);
        let text = match is_unbound {
            true => {
                let owner = self.call("owner", &["_self".to_owned(), format!("'{attr}'")]);
                format!("lambda _self, *_rest: {owner}.{attr}(*_rest)")
            }
            false => format!("lambda *_rest: {}(*_rest)", self.lowered_method(expr)),
        };
        self.replace(expr.range(), &text);
    }

    /// Without parentheses, which would take the method from its call.
    fn lowered_method(&mut self, expr: &'a Expr) -> String {
        self.after(expr.range(), |this| this.visit_expr(expr))
    }
}
