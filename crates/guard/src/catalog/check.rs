//! Checking arguments against their declaration, and bringing them into the one form that is both
//! judged and used.

use std::cmp::Ordering;

use policy::Args;
use policy::text::{is_arithmetic, nearest, quoted};
use serde_json::{Value, json};

use super::{Form, Need, Param, Role, Shape, Tool, habits};
use crate::call::Warning;
use crate::error::{CallError, ErrorKind};
use crate::json;

const MAX_STRING_BYTES: usize = 1 << 20;
/// The log holds all of it, and an approver has to be able to read it.
pub(crate) const MAX_CODE_BYTES: usize = 64 << 10;
const MAX_LIST_ITEMS: usize = 1000;
const MAX_PROBLEMS_SHOWN: usize = 20;

/// One thing wrong with one argument.
struct Problem {
    kind: ErrorKind,
    /// The name that pydantic gives this fault, which clients of the HTTP routes look for.
    code: &'static str,
    message: String,
}

impl Problem {
    fn invalid(code: &'static str, message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::InvalidArguments, code, message: message.into() }
    }

    fn bad(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::BadArgument, code: "value_error", message: message.into() }
    }

    fn too_large(message: String) -> Self {
        Self { kind: ErrorKind::TooLarge, code: "too_long", message }
    }
}

impl Tool {
    /// The arguments coerced to their types, with defaults filled in and nulls left out.
    pub fn check(&self, given: Args) -> Result<Args, CallError> {
        self.check_and_warn(given).map(|(checked, _)| checked)
    }

    /// The same, with a warning of what was dropped.
    pub(crate) fn check_and_warn(
        &self,
        mut given: Args,
    ) -> Result<(Args, Option<Warning>), CallError> {
        // Another server may have its own meaning for any name or value.
        if matches!(self.form, Form::Ours) && !self.open_ended {
            habits::allow_for(&self.params, &mut given);
        }
        let ignored = self.ignored_keys(&given);
        let (mut checked, mut problems) = take_declared(&self.params, &mut given);
        if self.open_ended {
            checked.extend(given);
        } else {
            problems.extend(given.keys().map(|name| (name.clone(), self.undeclared(name))));
        }
        if problems.is_empty() { Ok((checked, ignored)) } else { Err(report(&problems)) }
    }

    fn undeclared(&self, name: &str) -> Problem {
        let declared: Vec<_> = self.params.iter().map(|param| param.name.as_str()).collect();
        let help = match nearest(name, declared.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if declared.is_empty() => "it takes none".to_owned(),
            None => format!("it takes {}", declared.join(", ")),
        };
        Problem::invalid(
            "extra_forbidden",
            format!("is not an argument of `{}`; {help}", self.name),
        )
    }
}

fn take_declared(params: &[Param], given: &mut Args) -> (Args, Vec<(String, Problem)>) {
    let (mut checked, mut problems) = (Args::new(), Vec::new());
    for param in params {
        let value = match (given.shift_remove(&param.name), &param.need) {
            (Some(Value::Null), _) if param.shape == Shape::Any => {
                checked.insert(param.name.clone(), Value::Null);
                continue;
            }
            (None | Some(Value::Null), Need::Optional) => continue,
            (None | Some(Value::Null), Need::Default(default)) => Ok(default.clone()),
            (None, Need::Required) => Err(Problem::invalid("missing", "is required")),
            (Some(value), _) => coerce(param, value).and_then(|value| bound(param, value)),
        };
        match value {
            Ok(Value::Null) => {}
            Ok(value) => _ = checked.insert(param.name.clone(), value),
            Err(problem) => problems.push((param.name.clone(), problem)),
        }
    }
    (checked, problems)
}

fn report(problems: &[(String, Problem)]) -> CallError {
    let any = |kind| problems.iter().any(|(_, problem)| problem.kind == kind);
    let kind = [ErrorKind::InvalidArguments, ErrorKind::TooLarge].into_iter().find(|&k| any(k));
    let detail = problems.iter().take(MAX_PROBLEMS_SHOWN).map(|(name, problem)| {
        json!({"type": problem.code, "loc": [name], "msg": problem.message, "input": null})
    });
    CallError::new(kind.unwrap_or(ErrorKind::BadArgument), sentences(problems))
        .with("detail", detail.collect::<Value>())
}

fn sentences(problems: &[(String, Problem)]) -> String {
    let shown = problems.iter().take(MAX_PROBLEMS_SHOWN);
    let shown = shown.map(|(name, problem)| format!("{} {}", quoted(name), problem.message));
    shown.collect::<Vec<_>>().join("\n")
}

fn coerce(param: &Param, value: Value) -> Result<Value, Problem> {
    match (param.shape, habits::decode(param, value)) {
        (Shape::Any, value) => Ok(value),
        // An empty name or path is how many clients leave one out.
        (Shape::String, value)
            if value == "" && param.need == Need::Optional && param.role != Role::Plain =>
        {
            Ok(Value::Null)
        }
        (_, Value::Null) if param.need == Need::Optional => Ok(Value::Null),
        (_, Value::Array(items)) if items.len() > MAX_LIST_ITEMS => Err(Problem::too_large(
            format!("has {} items; send at most {MAX_LIST_ITEMS} in one call", items.len()),
        )),
        (Shape::String, Value::String(content)) if param.role == Role::UploadContent => {
            Ok(content.into())
        }
        (_, Value::String(code)) if param.role == Role::Python && code.len() > MAX_CODE_BYTES => {
            let bytes = code.len();
            Err(Problem::too_large(format!("has {bytes} bytes; code may have {MAX_CODE_BYTES}")))
        }
        (Shape::String, value) => string(value),
        (Shape::Boolean, value) => boolean(&value),
        (Shape::Number, value) => number(&value),
        (Shape::Sizes, Value::Array(items)) => items.into_iter().map(size).collect(),
        (Shape::Sizes, value) => size(value),
        (Shape::IntegerOrString, value @ Value::String(_)) => string(value),
        (Shape::IntegerOrString, value) if value.is_u64() => Ok(value),
        (Shape::Integer | Shape::IntegerOrString, value) => integer(&value),
        (Shape::OneOrMoreStrings, Value::Array(items)) => {
            items.into_iter().filter(|item| item != "").map(string).collect()
        }
        (Shape::OneOrMoreStrings, value) => string(value),
        (Shape::Strings, Value::Array(items)) => items.into_iter().map(string).collect(),
        (Shape::Edits, Value::Array(items)) => {
            items.into_iter().enumerate().map(|(index, item)| edit(param, index, item)).collect()
        }
        (Shape::Values, Value::Array(items)) => items
            .into_iter()
            .enumerate()
            .map(|(index, item)| function_argument(index, item))
            .collect(),
        (Shape::Strings | Shape::Edits | Shape::Values, _) => {
            Err(Problem::invalid("list_type", "must be a list"))
        }
        (Shape::Options, Value::Object(options)) if options.values().all(is_scalar) => {
            Ok(options.into())
        }
        (Shape::Options, _) => Err(Problem::invalid(
            "dict_type",
            "must be an object whose values are booleans, numbers or strings",
        )),
    }
}

fn function_argument(index: usize, item: Value) -> Result<Value, Problem> {
    let mut fields = match item {
        Value::Object(fields) => fields,
        number => Args::from_iter([("number".to_owned(), number)]),
    };
    // Some models fill every field, but an empty string by itself is meant.
    let is_empty_text = fields.get("string").is_some_and(|text| text == "");
    fields
        .retain(|name, value| !(value.is_null() || *value == "" || name == "size" && *value == 0));
    if fields.is_empty() && is_empty_text {
        return Ok(json!({"string": ""}));
    }
    let unfit = || {
        Problem::bad(format!("item {index} must be a number, or have `string`, `hex` or `size`"))
    };
    let count = fields.len();
    let field = |(name, value): (String, Value)| {
        let value = match name.as_str() {
            "number" if count == 1 && value.is_number() => Ok(value.to_string().into()),
            "number" if count == 1 => string(value),
            "string" | "hex" => string(value),
            "size" => integer(&value),
            _ => Err(unfit()),
        };
        value.map(|value| (name, value))
    };
    let checked: Result<Args, _> = fields.into_iter().map(field).collect();
    checked.ok().filter(|_| count > 0).map(Value::Object).ok_or_else(unfit)
}

fn is_scalar(value: &Value) -> bool {
    value.is_boolean() || value.is_number() || value.is_string()
}

fn string(value: Value) -> Result<Value, Problem> {
    match value.as_str().map(str::len) {
        Some(0..=MAX_STRING_BYTES) => Ok(value),
        Some(bytes) => Err(Problem::too_large(format!(
            "has {bytes} bytes; a string may have {MAX_STRING_BYTES}"
        ))),
        None => Err(Problem::invalid("string_type", "must be a string")),
    }
}

fn integer(value: &Value) -> Result<Value, Problem> {
    let parsed = habits::as_integer(value).map(Value::from);
    parsed.ok_or(Problem::invalid("int_parsing", "must be a 64-bit integer"))
}

fn number(value: &Value) -> Result<Value, Problem> {
    let parsed = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    let finite = parsed.filter(|number| number.is_finite());
    finite.map(Value::from).ok_or(Problem::invalid("float_parsing", "must be a number"))
}

/// Only the engine can work out an expression, since it may hold the program's names.
fn size(value: Value) -> Result<Value, Problem> {
    let is_expression =
        value.as_str().is_some_and(|text| text.starts_with("0x") || is_arithmetic(text));
    integer(&value).or_else(|problem| if is_expression { string(value) } else { Err(problem) })
}

fn boolean(value: &Value) -> Result<Value, Problem> {
    let word = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
    match word.as_str() {
        "true" | "yes" | "on" | "1" => Ok(true.into()),
        "false" | "no" | "off" | "0" => Ok(false.into()),
        _ => Err(Problem::invalid("bool_parsing", "must be true or false")),
    }
}

fn bound(param: &Param, mut value: Value) -> Result<Value, Problem> {
    let is_empty = value == "" || value.as_array().is_some_and(Vec::is_empty);
    let needs_one = matches!(param.shape, Shape::OneOrMoreStrings | Shape::Sizes);
    if is_empty && (param.non_empty || needs_one) {
        return Err(Problem::bad("must not be empty"));
    }
    for (limit, beyond, word) in
        [(&param.min, Ordering::Less, "least"), (&param.max, Ordering::Greater, "most")]
    {
        let Some(limit) = limit else { continue };
        if json::items(&value).iter().any(|number| compare(number, limit) == Some(beyond)) {
            if !param.clamps {
                return Err(Problem::bad(format!("must be at {word} {limit}")));
            }
            value = limit.clone();
        }
    }
    if let Some(text) = value.as_str()
        && !param.choices.is_empty()
        && !param.choices.iter().any(|choice| choice == text)
    {
        let message = format!("must be one of {}, not {}", param.choices.join(", "), quoted(text));
        return Err(if param.choices_are_type {
            Problem::invalid("literal_error", message)
        } else {
            Problem::bad(message)
        });
    }
    Ok(value)
}

fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    match a.as_i64().zip(b.as_i64()) {
        Some((a, b)) => Some(a.cmp(&b)),
        None => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// Fields that the edit's kind does not have are dropped, so neither policy nor engine sees them.
fn edit(param: &Param, index: usize, edit: Value) -> Result<Value, Problem> {
    let Value::Object(mut given) = edit else {
        return Err(Problem::invalid("dict_type", format!("item {index} must be an object")));
    };
    let named = given.get("kind").and_then(Value::as_str).unwrap_or_default();
    let Some(kind) = param.edit_kind(named) else {
        let known =
            param.edit_kinds.iter().map(|kind| kind.name.as_str()).collect::<Vec<_>>().join(", ");
        let named = quoted(named);
        return Err(Problem::bad(format!("item {index} has unknown `kind` {named}; use {known}")));
    };
    let (fields, problems) = take_declared(&kind.fields, &mut given);
    if !problems.is_empty() {
        return Err(Problem::bad(format!(
            "item {index} ({}): {}",
            kind.name,
            sentences(&problems)
        )));
    }
    Ok([("kind".to_owned(), kind.name.as_str().into())]
        .into_iter()
        .chain(fields)
        .collect::<Args>()
        .into())
}
