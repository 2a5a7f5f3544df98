//! Conditions on a call's arguments.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use regex::Regex;
use serde_json::Value;

use crate::Args;
use crate::leaning::Leaning;
use crate::name_glob::NameGlob;

#[derive(Clone, Debug)]
pub enum ArgTest {
    /// On the value as text, so that `true` and `"true"` mean the same.
    Glob(NameGlob),
    Regex(Regex),
    Range(RangeInclusive<i128>),
}

impl ArgTest {
    pub fn accepts(&self, value: &Value) -> bool {
        self.holds(value, Leaning::Loosen)
    }

    pub fn glob(&self) -> Option<&NameGlob> {
        if let Self::Glob(glob) = self { Some(glob) } else { None }
    }

    pub fn range(&self) -> Option<&RangeInclusive<i128>> {
        if let Self::Range(range) = self { Some(range) } else { None }
    }

    fn holds(&self, value: &Value, leaning: Leaning) -> bool {
        let text = match value {
            Value::String(text) => Cow::from(text),
            Value::Bool(_) | Value::Number(_) => value.to_string().into(),
            _ => return false,
        };
        match self {
            Self::Glob(glob) => glob.is_match(&text),
            Self::Regex(regex) => regex.is_match(&text),
            Self::Range(range) if value.is_string() => {
                let (readings, within) = (readings(&text), |number| range.contains(number));
                match leaning {
                    // A name or an expression could come to any number.
                    Leaning::Tighten => readings.is_empty() || readings.iter().any(within),
                    Leaning::Loosen => !readings.is_empty() && readings.iter().all(within),
                }
            }
            Self::Range(range) => integer(&text).is_some_and(|number| range.contains(&number)),
        }
    }
}

/// Bare digits are decimal in a size or a constant, and hexadecimal in an address.
fn readings(text: &str) -> Vec<i128> {
    let digits = Some(text.trim()).filter(|text| text.starts_with(|c: char| c.is_ascii_digit()));
    let address = digits.and_then(|digits| i128::from_str_radix(digits, 16).ok());
    integer(text).into_iter().chain(address).collect()
}

/// Some arguments take a number as text, in any base.
fn integer(text: &str) -> Option<i128> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => (-1, digits),
        None => (1, text.trim_start_matches('+')),
    };
    let bases = [("0x", 16), ("0o", 8), ("0b", 2), ("", 10)];
    let (digits, base) =
        bases.iter().find_map(|(mark, base)| Some((digits.strip_prefix(mark)?, *base)))?;
    i128::from_str_radix(digits, base).ok()?.checked_mul(sign)
}

#[derive(Debug)]
pub(super) struct ArgCondition {
    /// Dots reach into objects, and through lists of them.
    pub(super) name: String,
    pub(super) any_of: Vec<ArgTest>,
}

impl ArgCondition {
    pub(super) fn holds(&self, args: &Args, leaning: Leaning) -> bool {
        self.holds_below(args, &self.name, leaning)
    }

    fn holds_below(&self, fields: &Args, name: &str, leaning: Leaning) -> bool {
        // A key may itself contain dots, as the names of analysis options do.
        let whole = fields.get(name).map(|value| (value, None));
        let first =
            || name.split_once('.').and_then(|(key, rest)| Some((fields.get(key)?, Some(rest))));
        whole.or_else(first).is_some_and(|(value, rest)| self.holds_for(value, rest, leaning))
    }

    fn holds_for(&self, value: &Value, rest: Option<&str>, leaning: Leaning) -> bool {
        match (value, rest) {
            (Value::Array(items), _) => {
                let holds = |item| self.holds_for(item, rest, leaning);
                match leaning {
                    Leaning::Tighten => items.iter().any(holds),
                    Leaning::Loosen => !items.is_empty() && items.iter().all(holds),
                }
            }
            (Value::Object(fields), Some(rest)) => self.holds_below(fields, rest, leaning),
            (_, Some(_)) => false,
            (_, None) => self.any_of.iter().any(|test| test.holds(value, leaning)),
        }
    }
}
