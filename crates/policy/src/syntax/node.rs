//! TOML values that know where they stand.

use std::fmt::Display;
use std::sync::Arc;

use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Fault, Source, Spot, Spotted};
use crate::text::pasting_slip;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) source: &'a Arc<Source>,
    pub(super) value: &'a Spanned<DeValue<'a>>,
}

impl Source {
    /// Hands `read` the whole file, as a table.
    pub fn read<T>(self, read: impl FnOnce(Node<'_>) -> Result<T, Fault>) -> Result<T, Fault> {
        let source = Arc::new(self);
        let parsed = DeTable::parse(&source.text).map_err(|error| {
            let spot = Spot { source: Arc::clone(&source), span: error.span().unwrap_or_default() };
            let fault = spot.fault(format!("this is not TOML: {}", error.message()));
            match pasting_slip(&source.text, &error) {
                Some(help) => fault.help(help),
                None => fault,
            }
        })?;
        read(Node {
            source: &source,
            value: &Spanned::new(0..0, DeValue::Table(parsed.into_inner())),
        })
    }
}

impl<'a> Node<'a> {
    pub fn spot(self) -> Spot {
        Spot { source: Arc::clone(self.source), span: self.value.span() }
    }

    pub fn spotted<T>(self, value: T) -> Spotted<T> {
        Spotted { value, spot: self.spot() }
    }

    pub fn expected(self, what: &str) -> Fault {
        let found = self.value.get_ref().type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.spot().fault(format!("expected {what}, found {article} {found}"))
    }

    pub fn text(self) -> Result<&'a str, Fault> {
        let text = self.value.get_ref().as_str();
        text.ok_or_else(|| self.expected("a string").help("write it in quotes"))
    }

    /// A string, read by `parse`, whose error becomes the message.
    pub fn parse<T>(self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Fault> {
        parse(self.text()?).map_err(|message| self.spot().fault(message))
    }

    pub fn boolean(self) -> Result<bool, Fault> {
        let flag = self.value.get_ref().as_bool();
        flag.ok_or_else(|| {
            self.expected("a boolean").help("write `true` or `false`, without quotes")
        })
    }

    pub fn integer<T: TryFrom<i128>>(self) -> Result<T, Fault> {
        let digits =
            self.value.get_ref().as_integer().ok_or_else(|| self.expected("an integer"))?;
        let number = i128::from_str_radix(digits.as_str(), digits.radix()).ok();
        let number = number.and_then(|number| T::try_from(number).ok());
        number.ok_or_else(|| self.spot().fault("this number is out of range"))
    }

    pub fn choice<T: Copy + Display>(self, what: &str, choices: &[T]) -> Result<T, Fault> {
        let typed = self.text()?;
        let found = choices.iter().find(|choice| choice.to_string() == typed);
        found.copied().ok_or_else(|| self.spot().unknown(what, typed, choices))
    }

    /// The items of a list. Anything else counts as a list of one.
    pub fn each<T>(self, read: impl FnMut(Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        let items = match self.value.get_ref() {
            DeValue::Array(items) => items.iter().as_slice(),
            _ => std::slice::from_ref(self.value),
        };
        items.iter().map(|value| Self { value, ..self }).map(read).collect()
    }

    pub fn any_table(self) -> Option<Table<'a>> {
        Some(Table { node: self, entries: self.value.get_ref().as_table()? })
    }

    /// A table that has no keys but `known`.
    pub fn table(self, known: &[&str]) -> Result<Table<'a>, Fault> {
        let table = self.any_table().ok_or_else(|| self.expected("a table"))?;
        match table.entries().find(|(key, _)| !known.contains(&key.value.as_str())) {
            Some((key, _)) => Err(key.spot.unknown("key", &key.value, known)),
            None => Ok(table),
        }
    }

    pub fn json(self) -> Result<Value, Fault> {
        Ok(match self.value.get_ref() {
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Boolean(flag) => (*flag).into(),
            DeValue::Integer(_) => self.integer::<i64>()?.into(),
            DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
            DeValue::Datetime(_) => return Err(self.expected("a string")),
            DeValue::Array(_) => self.each(Self::json)?.into(),
            DeValue::Table(entries) => Table { node: self, entries }
                .entries()
                .map(|(key, node)| Ok((key.value, node.json()?)))
                .collect::<Result<_, Fault>>()?,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub node: Node<'a>,
    entries: &'a DeTable<'a>,
}

impl<'a> Table<'a> {
    pub fn entries(self) -> impl Iterator<Item = (Spotted<String>, Node<'a>)> {
        self.entries.iter().map(move |(key, value)| {
            let spot = Spot { source: Arc::clone(self.node.source), span: key.span() };
            (Spotted { value: key.get_ref().to_string(), spot }, Node { value, ..self.node })
        })
    }

    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.entries.get(key).map(|value| Node { value, ..self.node })
    }

    pub fn optional<T>(
        self,
        key: &str,
        read: impl FnOnce(Node<'a>) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        self.get(key).map(read).transpose()
    }

    /// The list under `key`, which is empty when there is no such key.
    pub fn list<T>(
        self,
        key: &str,
        read: impl FnMut(Node<'a>) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        Ok(self.optional(key, |node| node.each(read))?.unwrap_or_default())
    }

    pub fn string(self, key: &str) -> Result<Option<String>, Fault> {
        self.optional(key, |node| node.text().map(str::to_owned))
    }

    pub fn required(self, key: &str, example: &str) -> Result<Node<'a>, Fault> {
        self.get(key).ok_or_else(|| {
            let fault = self.node.spot().fault(format!("`{key}` is missing"));
            fault.help(format!("add a line such as `{key} = {example}`"))
        })
    }
}
