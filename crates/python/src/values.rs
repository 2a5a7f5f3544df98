//! Python's values as JSON and back, and its exceptions.

use monty_types::{ExcType, MontyException, MontyObject};
use serde_json::{Number, Value};

/// JSON's readers refuse 128 levels, and a value is sent inside a few more.
const MOST_DEPTH: usize = 100;

pub(crate) type Outcome<T = MontyObject> = Result<T, MontyException>;

pub(crate) fn raise(kind: ExcType, message: impl ToString) -> MontyException {
    MontyException::new(kind, Some(message.to_string()))
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// What JSON has no form for is shown as Python would print it.
    Result,
    /// That is refused, since a tool would take the printed form for text.
    Argument,
}

pub(crate) fn to_json(value: MontyObject, purpose: Purpose) -> Outcome<Value> {
    nested(value, purpose, 0)
}

fn nested(value: MontyObject, purpose: Purpose, depth: usize) -> Outcome<Value> {
    let refuse = |why: String| Err(raise(ExcType::TypeError, why));
    if depth > MOST_DEPTH {
        return refuse(format!("the value is nested more than {MOST_DEPTH} deep"));
    }
    let inner = |value| nested(value, purpose, depth + 1);
    let unlike_json = match value {
        MontyObject::None => return Ok(Value::Null),
        MontyObject::Bool(truth) => return Ok(truth.into()),
        MontyObject::Int(number) => return Ok(number.into()),
        MontyObject::String(text) => return Ok(text.into()),
        MontyObject::Float(number) if number.is_finite() => return Ok(number.into()),
        MontyObject::BigInt(ref number) => match u64::try_from(number) {
            Ok(number) => return Ok(number.into()),
            Err(_) => value,
        },
        MontyObject::List(items)
        | MontyObject::Tuple(items)
        | MontyObject::Set(items)
        | MontyObject::FrozenSet(items)
        | MontyObject::NamedTuple { values: items, .. } => {
            return items.into_iter().map(inner).collect();
        }
        MontyObject::Dict(pairs) => {
            let count = pairs.len();
            let fields = pairs.into_iter().map(|(key, value)| Ok((key.to_string(), inner(value)?)));
            let fields: serde_json::Map<_, _> = fields.collect::<Outcome<_>>()?;
            return match fields.len() == count {
                true => Ok(fields.into()),
                false => refuse("two keys of a dict, such as 1 and '1', are one in JSON".into()),
            };
        }
        other => other,
    };
    match (purpose, &unlike_json) {
        (Purpose::Result, MontyObject::Repr(text)) => Ok(text.as_str().into()),
        (Purpose::Result, _) => Ok(unlike_json.py_repr().into()),
        (Purpose::Argument, MontyObject::Bytes(_)) => {
            refuse("a tool takes no bytes; pass `.hex()` or `.decode()` of them".into())
        }
        (Purpose::Argument, _) => refuse(format!(
            "a tool takes strings, numbers of up to 64 bits, lists and dicts, not {:.80}",
            unlike_json.py_repr()
        )),
    }
}

pub(crate) fn from_json(value: Value) -> MontyObject {
    match value {
        Value::Null => MontyObject::None,
        Value::Bool(truth) => MontyObject::Bool(truth),
        Value::Number(number) => from_number(&number),
        Value::String(text) => MontyObject::String(text),
        Value::Array(items) => MontyObject::List(items.into_iter().map(from_json).collect()),
        Value::Object(fields) => {
            let pair = |(name, value)| (MontyObject::String(name), from_json(value));
            MontyObject::Dict(fields.into_iter().map(pair).collect())
        }
    }
}

fn from_number(number: &Number) -> MontyObject {
    match (number.as_i64(), number.as_u64()) {
        (Some(small), _) => MontyObject::Int(small),
        (_, Some(large)) => MontyObject::BigInt(large.into()),
        _ => MontyObject::Float(number.as_f64().unwrap_or(f64::NAN)),
    }
}
