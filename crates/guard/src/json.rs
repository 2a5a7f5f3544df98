//! JSON from callers, read so that no two readers could disagree about it.

use std::fmt;

use policy::text::quoted;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub const MAX_DEPTH: usize = 32;

/// Like `serde_json::from_slice`, but a repeated key or deep nesting is an error.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    let value = Strict { depth: 0 }.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

/// The items of a list, or anything else as a list of one.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Calls `visit` with every string value, at any depth.
pub fn each_string<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_string(item, visit)),
        Value::Object(fields) => fields.values().for_each(|field| each_string(field, visit)),
        _ => {}
    }
}

/// Like [`each_string`], with the keys of objects too.
pub fn each_text<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            visit(key);
            each_text(field, visit);
        }),
        _ => {}
    }
}

/// Like [`each_string`], for changing them.
pub fn each_string_mut(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string_mut(item, visit)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| each_string_mut(field, visit))
        }
        _ => {}
    }
}

#[derive(Clone, Copy)]
struct Strict {
    depth: usize,
}

impl Strict {
    fn deeper<E: Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("nested more than {MAX_DEPTH} deep")));
        }
        Ok(Self { depth: self.depth + 1 })
    }
}

impl<'de> DeserializeSeed<'de> for Strict {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        std::iter::from_fn(|| access.next_element_seed(inner).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut fields = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            if fields.contains_key(&key) {
                return Err(A::Error::custom(format_args!("duplicate key {}", quoted(key))));
            }
            if key.contains('\0') {
                return Err(A::Error::custom(format_args!("NUL in the key {}", quoted(key))));
            }
            // Deserializing a `Value` again would put what its string says in the object's place.
            if key.starts_with("$serde_json::private::") {
                return Err(A::Error::custom(format_args!("reserved key {}", quoted(key))));
            }
            fields.insert(key, access.next_value_seed(inner)?);
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_a_key_that_is_repeated_in_any_spelling() {
        assert!(parse(br#"{"a":{"path":1,"p\u0061th":2}}"#).is_err());
        assert!(parse(br#"{"path":1,"path\u0000":2}"#).is_err());
        assert!(parse(br#"{"a":{"path":1},"b":{"path":2}}"#).is_ok());
    }

    #[test]
    fn refuses_the_key_that_makes_serde_read_a_string_as_json() {
        let disguised = br#"{"$serde_json::private::RawValue":"[1]"}"#;
        assert!(serde_json::from_slice::<Value>(disguised).unwrap().is_array());
        assert!(parse(disguised).is_err());
    }

    #[test]
    fn fuzzed_content_is_no_json_or_is_read_as_any_other_parser_would() {
        let seed =
            r#"{"a":[1,-2.5e3,true,null,"\ud835\udcb3\n"],"b":{"a":{},"c":18446744073709551615}}"#;
        fuzz::mutations(&[seed], 20_000, |bytes| {
            let plain = serde_json::from_slice::<Value>(bytes);
            assert!(
                parse(bytes).map_or(true, |ours| plain.map_or(bytes[0] == 0xef, |p| p == ours))
            );
        });
    }

    #[test]
    fn nesting_is_bounded() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse(nested(MAX_DEPTH).as_bytes()).is_ok());
        assert!(parse(nested(MAX_DEPTH + 1).as_bytes()).is_err());
    }
}
