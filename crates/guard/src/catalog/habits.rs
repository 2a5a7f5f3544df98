//! Reading arguments as a model means them. This comes before the check, so the policy, the log
//! and the tool all see the one declared form.

use policy::Args;
use serde_json::Value;

use super::{Empty, Need, Param, Shape};
use crate::json;

/// Names for a place in a program, which models mix up.
const PLACES: [&str; 3] = ["function", "target", "address"];

pub(super) fn allow_for(params: &[Param], given: &mut Args) {
    rename_place(params, given);
    for param in params.iter().filter(|param| param.empty != Empty::AsGiven) {
        let Some(value) = given.get_mut(&param.name) else { continue };
        *value = decode(param, value.take());
        let number = as_integer(value);
        if param.empty == Empty::NoLimit && number.is_some_and(|number| number <= 0) {
            // A policy that bounds the argument has to see a number beyond any bound.
            *value = i64::MAX.into();
        } else if param.need != Need::Required
            && (is_empty(value) || (number == Some(0) && has_no_zero(param)))
        {
            *value = Value::Null;
        } else if let (Shape::Edits, Value::Array(edits)) = (param.shape, value) {
            for edit in edits.iter_mut().filter_map(Value::as_object_mut) {
                if let Some(kind) =
                    edit.get("kind").and_then(|kind| param.edit_kind(kind.as_str()?))
                {
                    allow_for(&kind.fields, edit);
                }
            }
        }
    }
}

/// Some clients can only send strings, so a list or an object may come as JSON text.
pub(super) fn decode(param: &Param, value: Value) -> Value {
    let Value::String(text) = &value else { return value };
    let is_json = match param.shape {
        Shape::String | Shape::IntegerOrString | Shape::Any => false,
        Shape::OneOrMoreStrings => text.trim_start().starts_with('['),
        _ => text == "null" || text.trim_start().starts_with(['[', '{']),
    };
    is_json.then(|| json::parse(text.as_bytes()).ok()).flatten().unwrap_or(value)
}

/// Also from `"7"` and `7.0`.
pub(super) fn as_integer(value: &Value) -> Option<i64> {
    let whole =
        |number: f64| (number.fract() == 0.0 && number.abs() < 9e15).then_some(number as i64);
    match value {
        Value::Number(number) => number.as_i64().or_else(|| number.as_f64().and_then(whole)),
        Value::String(digits) => digits.trim().parse().ok(),
        _ => None,
    }
}

/// Only where one name is declared and one other is given, so that nothing is guessed.
fn rename_place(params: &[Param], given: &mut Args) {
    let declared = PLACES.into_iter().filter(|name| params.iter().any(|param| param.name == *name));
    let Some(declared) = only(declared) else { return };
    given.retain(|name, value| name == declared || !PLACES.contains(&&**name) || !is_empty(value));
    let filled = PLACES.into_iter().filter(|name| given.get(*name).is_some_and(|v| !is_empty(v)));
    if let Some(filled) = only(filled)
        && let Some(place) = given.shift_remove(filled)
    {
        given.insert(declared.to_owned(), place);
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn has_no_zero(param: &Param) -> bool {
    let least = param.min.as_ref().and_then(Value::as_i64);
    param.empty == Empty::ZeroToo || least.is_some_and(|least| least > 0)
}
