//! A server's tools and instructions as they were first seen. They are text that the agent will
//! trust, so what changes is withheld until a person accepts it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use guard::error::CallError;
use guard::store::{Stored, private_folder};
use policy::text::quoted;
use rmcp::model::Tool;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::config::settings::upstreams::Upstream;

/// What the log and `pins accept` call a server's instructions.
const INSTRUCTIONS: &str = "@instructions";

#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Pins {
    pub server: String,
    /// The command or URL, for people.
    pub source: String,
    pub pinned: BTreeMap<String, Tool>,
    /// What the server now says instead.
    pub changed: BTreeMap<String, Tool>,
    /// The tools that it last listed, in its order.
    pub listed: Vec<String>,
    /// None before the first connection, and empty for a server that had none.
    #[serde(default)]
    pub instructions: Option<String>,
    #[serde(default)]
    pub changed_instructions: Option<String>,
}

impl Stored for Pins {
    const VERSION: u32 = 1;
}

impl Pins {
    /// Takes in the server's list, and returns each tool that is newly `pinned` or `changed`.
    pub(super) fn see(&mut self, tools: &[Tool]) -> Vec<(String, &'static str)> {
        let mut news = Vec::new();
        self.listed.clear();
        for tool in tools {
            let name = tool.name.to_string();
            // A second tool of one name could stand in for the first.
            if self.listed.contains(&name) {
                continue;
            }
            match self.pinned.get(&name) {
                None => {
                    self.pinned.insert(name.clone(), tool.clone());
                    news.push((name.clone(), "pinned"));
                }
                Some(pinned) if pinned == tool => _ = self.changed.remove(&name),
                Some(_) if self.changed.get(&name) == Some(tool) => {}
                Some(_) => {
                    self.changed.insert(name.clone(), tool.clone());
                    news.push((name.clone(), "changed"));
                }
            }
            self.listed.push(name);
        }
        news
    }

    /// The same for its instructions. To gain some later is a change too.
    pub(super) fn see_instructions(&mut self, text: &str) -> Option<(String, &'static str)> {
        let is_first = self.instructions.is_none();
        let is_changed = self.instructions.get_or_insert_with(|| text.to_owned()) != text;
        let before =
            std::mem::replace(&mut self.changed_instructions, is_changed.then(|| text.into()));
        let news = match is_changed {
            true => (before != self.changed_instructions).then_some("changed"),
            false => (is_first && !text.is_empty()).then_some("pinned"),
        };
        news.map(|news| (INSTRUCTIONS.to_owned(), news))
    }

    /// The names of all that has changed.
    pub fn withheld(&self) -> Vec<String> {
        let instructions = self.changed_instructions.iter().map(|_| INSTRUCTIONS.to_owned());
        self.changed.keys().cloned().chain(instructions).collect()
    }

    /// What is withheld under `name`, as pinned and as it is now.
    pub fn both_texts(&self, name: &str) -> [String; 2] {
        if self.changed.contains_key(name) {
            [&self.pinned, &self.changed].map(|tools| format!("{:#}\n", json!(tools.get(name))))
        } else {
            [&self.instructions, &self.changed_instructions]
                .map(|text| text.clone().unwrap_or_default() + "\n")
        }
    }

    pub fn accept(&mut self, name: &str) {
        match self.changed.remove_entry(name) {
            Some(tool) => self.pinned.extend([tool]),
            None => {
                self.instructions = self.changed_instructions.take().or(self.instructions.take())
            }
        }
    }

    pub(super) fn offered(&self) -> impl Iterator<Item = &Tool> {
        let unchanged = self.listed.iter().filter(|name| !self.changed.contains_key(*name));
        unchanged.filter_map(|name| self.pinned.get(name))
    }
}

/// The pins of one server, which is known by how it is reached.
#[derive(Clone, Debug)]
pub struct PinFile(PathBuf);

impl PinFile {
    pub(super) fn of(upstream: &Upstream, folder: &Path) -> Self {
        let identity = json!([upstream.name, upstream.command, upstream.url]);
        let digest = hex::encode(Sha256::digest(identity.to_string()));
        Self(folder.join(policy::text::prefix(&digest, 16)).with_extension("json"))
    }

    pub fn all(folder: &Path) -> io::Result<Vec<Self>> {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
        files.sort();
        Ok(files.into_iter().map(Self).collect())
    }

    pub fn read(&self) -> Result<Pins, CallError> {
        Pins::load(&self.0).map(Option::unwrap_or_default).map_err(|error| self.broken(&error))
    }

    /// Changes the pins under a lock. If `change` fails, nothing is stored.
    pub fn update(
        &self,
        change: impl FnOnce(&mut Pins) -> Result<(), CallError>,
    ) -> Result<Pins, CallError> {
        let folder = self.0.parent().unwrap_or(&self.0);
        let lock = private_folder(folder).and_then(|()| File::open(folder));
        let _locked =
            lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(|e| self.broken(&e))?;
        let (before, mut pins) = (self.read()?, self.read()?);
        change(&mut pins)?;
        if pins != before {
            pins.save(&self.0).map_err(|error| self.broken(&error))?;
        }
        Ok(pins)
    }

    fn broken(&self, error: &io::Error) -> CallError {
        CallError::failed(format!("use the pins in {}", quoted(self.0.to_string_lossy())), error)
    }
}
