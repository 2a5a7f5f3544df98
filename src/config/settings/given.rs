//! Reading one setting from its variable, or else from the config file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use policy::text;
use policy::text::{nearest, quoted};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

const VERSION: i64 = 1;

/// An empty variable counts as unset, since that is how compose files pass an unset one on.
pub(super) fn variable_value(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// `~` is expanded here because clients start servers without a shell.
pub(super) fn absolute(path: &Path, base: &Path, home: Option<&Path>) -> PathBuf {
    let expanded = home.zip(path.strip_prefix("~").ok()).map(|(home, rest)| home.join(rest));
    expanded.unwrap_or_else(|| base.join(path)).components().collect()
}

pub(super) struct Given {
    file: PathBuf,
    /// The keys of the file that nothing has asked for yet.
    unread: Table,
    known: Vec<&'static str>,
    working_dir: PathBuf,
    user_home: Option<PathBuf>,
}

impl Given {
    pub(super) fn read(
        file: &Path,
        must_exist: bool,
        working_dir: &Path,
        user_home: Option<PathBuf>,
    ) -> Result<Self, String> {
        let (file, working_dir) = (file.to_owned(), working_dir.to_owned());
        let mut given =
            Self { file, unread: Table::new(), known: Vec::new(), working_dir, user_home };
        let bytes = match fs::read(&given.file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !must_exist => {
                return Ok(given);
            }
            read => read.map_err(|error| given.fault(error))?,
        };
        let text = text::of_file(&bytes).map_err(|why| given.fault(why))?;
        given.unread =
            text.parse().map_err(|error| given.fault(text::toml_fault(&text, &error)))?;
        match given.take("version") {
            Some(Value::Integer(VERSION)) => Ok(given),
            Some(Value::Integer(2..)) => Err(given.fault("it is for a newer ghidra-guard")),
            Some(Value::String(_)) => {
                Err(given.fault("`version` must be a number, without quotes"))
            }
            _ => Err(given.fault(format!("it must start with `version = {VERSION}`"))),
        }
    }

    pub(super) fn fault(&self, what: impl std::fmt::Display) -> String {
        format!("the config file {}: {what}", quoted(self.file.to_string_lossy()))
    }

    fn take(&mut self, key: &'static str) -> Option<Value> {
        self.known.push(key);
        self.unread.remove(key)
    }

    fn take_as<T>(
        &mut self,
        key: &'static str,
        what: &str,
        convert: impl FnOnce(Value) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let converted = self.take(key).map(convert);
        converted
            .map(|value| value.ok_or_else(|| self.fault(format!("`{key}` must be {what}"))))
            .transpose()
    }

    pub(super) fn text(
        &mut self,
        variable: impl Into<Option<&'static str>>,
        key: &'static str,
    ) -> Result<Option<String>, String> {
        let written = self.take_as(key, "a string", |value| value.as_str().map(str::to_owned))?;
        let set = variable.into().and_then(variable_value);
        Ok(set.map(|value| value.to_string_lossy().into_owned()).or(written))
    }

    /// A relative path starts at the working directory, or in the config file at that file.
    pub(super) fn path(
        &mut self,
        variable: impl Into<Option<&'static str>>,
        key: &'static str,
    ) -> Result<Option<PathBuf>, String> {
        let written = self.text(None, key)?.map(|path| self.beside_file(&path));
        let set = variable.into().and_then(variable_value);
        let set =
            set.map(|path| absolute(path.as_ref(), &self.working_dir, self.user_home.as_deref()));
        Ok(set.or(written))
    }

    pub(super) fn beside_file(&self, path: &str) -> PathBuf {
        absolute(path.as_ref(), self.file.parent().unwrap_or(&self.file), self.user_home.as_deref())
    }

    pub(super) fn number(
        &mut self,
        variable: &str,
        key: &'static str,
    ) -> Result<Option<u64>, String> {
        let written = self.take_as(key, "a whole number, without quotes", |value| {
            value.as_integer()?.try_into().ok()
        })?;
        let Some(set) = variable_value(variable) else { return Ok(written) };
        let set = set.to_string_lossy();
        match set.trim().parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(format!("{variable} must be a whole number, not {}", quoted(set))),
        }
    }

    pub(super) fn seconds(
        &mut self,
        variable: &str,
        key: &'static str,
        usual: u64,
    ) -> Result<Duration, String> {
        // Far enough to mean never, near enough to add to a clock.
        let seconds = self.number(variable, key)?.unwrap_or(usual).min(u32::MAX.into());
        Ok(Duration::from_secs(seconds))
    }

    pub(super) fn switch(&mut self, key: &'static str) -> Result<Option<bool>, String> {
        self.take_as(key, "true or false, without quotes", |value| value.as_bool())
    }

    pub(super) fn table<T: DeserializeOwned>(
        &mut self,
        key: &'static str,
    ) -> Result<Option<T>, String> {
        let table = self.take(key).map(Value::try_into).transpose();
        table.map_err(|error| self.fault(format!("in [{key}]: {}", error.message())))
    }

    pub(super) fn tables<T: DeserializeOwned>(
        &mut self,
        key: &'static str,
    ) -> Result<Vec<T>, String> {
        let tables = self.take(key).map_or(Ok(Vec::new()), Value::try_into);
        tables.map_err(|error| self.fault(format!("in [[{key}]]: {}", error.message())))
    }

    /// The name of something shipped as it is, and a file as an absolute path.
    pub(super) fn name_or_file(&self, name: String) -> String {
        let is_file = name.contains(['/', '.']);
        if is_file { self.beside_file(&name).to_string_lossy().into_owned() } else { name }
    }

    pub(super) fn policies(&mut self) -> Result<Vec<String>, String> {
        let names =
            self.take_as("policy", "a string or a list of strings", |value| match value {
                Value::String(only) => Some(vec![only]),
                several => several.try_into::<Vec<String>>().ok(),
            })?;
        Ok(names.into_iter().flatten().map(|name| self.name_or_file(name)).collect())
    }

    /// Refuses a key that no setting has, since it is most likely a slip for one.
    pub(super) fn finish(self) -> Result<(), String> {
        let Some(key) = self.unread.keys().next() else { return Ok(()) };
        let meant = nearest(key, self.known.iter().copied());
        let help = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        Err(self.fault(format!("unknown key {}{help}", quoted(key))))
    }
}
