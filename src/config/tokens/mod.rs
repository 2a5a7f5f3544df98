//! Who may call over HTTP: named tokens, kept as hashes, and the one shared key.

pub mod keyring;
mod shared;

use std::fs::File;
use std::path::PathBuf;
use std::{fmt, io};

use guard::audit::{Event, Log};
use guard::error::CallError;
use guard::store::{Stored, private_folder};
use jiff::Timestamp;
use policy::text::{nearest, quoted};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
pub use shared::{SHARED, key_file};

use super::settings::Settings;

/// Lets secret scanners, ours among them, recognise a token.
const PREFIX: &str = "ggt_";
const MAX_NAME_CHARS: usize = 64;

/// No token has both, so that an agent can never answer its own question.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Caller,
    Approver,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Token {
    pub name: String,
    pub role: Role,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
    /// A token is 256 random bits, so a slow or salted hash would add nothing.
    sha256: String,
}

impl Token {
    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= Timestamp::now())
    }
}

#[derive(Default, Deserialize, Serialize)]
struct Issued {
    tokens: Vec<Token>,
}

impl Stored for Issued {
    const VERSION: u32 = 1;
}

/// The file of tokens.
pub struct Tokens {
    home: PathBuf,
    file: PathBuf,
}

impl Tokens {
    pub fn new(settings: &Settings) -> Self {
        Self { home: settings.home.clone(), file: settings.home.join("tokens.json") }
    }

    /// Oldest first, with those that have expired.
    pub fn list(&self) -> Result<Vec<Token>, CallError> {
        Ok(Issued::load(&self.file).map_err(|error| self.broken(error))?.unwrap_or_default().tokens)
    }

    /// Returns the token itself, which is kept nowhere. It is in the log before it works.
    pub fn add(
        &self,
        name: &str,
        role: Role,
        expires: Option<Timestamp>,
        log: &Log,
    ) -> Result<String, CallError> {
        let _locked = self.lock()?;
        let mut tokens = self.list()?;
        if let Some(taken) = tokens.iter().find(|token| token.name.eq_ignore_ascii_case(name)) {
            let name = quoted(&taken.name);
            return Err(CallError::bad_argument(format!(
                "there is already a token named {name}; revoke it first, or choose another name"
            )));
        }
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| CallError::failed("make a token", error))?;
        let secret = format!("{PREFIX}{}", hex::encode(random));
        let (name, sha256) = (name.to_owned(), digest(secret.as_bytes()));
        log.record_durably(&Event::Token { name: name.clone(), change: "added".into() })?;
        tokens.push(Token { name, role, created: Timestamp::now(), expires, sha256 });
        self.save(tokens).map(|()| secret)
    }

    /// Takes effect even when the log cannot be written.
    pub fn revoke(&self, name: &str, log: &Log) -> Result<(), CallError> {
        let _locked = self.lock()?;
        let (revoked, kept): (Vec<_>, Vec<_>) =
            self.list()?.into_iter().partition(|token| token.name == name);
        if revoked.is_empty() {
            let help = match nearest(name, kept.iter().map(|token| token.name.as_str())) {
                _ if name == SHARED => "to end the shared key, unset GHMCP_API_KEY".to_owned(),
                Some(meant) => format!("did you mean {}?", quoted(meant)),
                None => "see `ghidra-guard token list`".to_owned(),
            };
            return Err(CallError::not_found(format!(
                "no token is named {}; {help}",
                quoted(name)
            )));
        }
        self.save(kept)?;
        log.record_durably(&Event::Token { name: name.to_owned(), change: "revoked".into() })
    }

    fn save(&self, tokens: Vec<Token>) -> Result<(), CallError> {
        Issued { tokens }.save(&self.file).map_err(|error| self.broken(error))
    }

    fn lock(&self) -> Result<File, CallError> {
        let folder = private_folder(&self.home).and_then(|()| File::open(&self.home));
        folder.and_then(|folder| folder.lock().map(|()| folder)).map_err(|error| self.broken(error))
    }

    fn broken(&self, error: io::Error) -> CallError {
        CallError::failed(format!("use {}", quoted(self.file.to_string_lossy())), error)
    }
}

/// A name becomes `who`, so it holds no glob characters and cannot pass for a caller without a token.
pub fn check_name(name: &str) -> Result<String, String> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._@-".contains(c));
    if !is_plain || name.len() > MAX_NAME_CHARS {
        Err(format!("expected up to {MAX_NAME_CHARS} letters, digits, `.`, `_`, `@` and `-`"))
    } else if [SHARED, "local"].iter().any(|reserved| name.eq_ignore_ascii_case(reserved)) {
        Err("that is the name of callers without a token of their own".into())
    } else {
        Ok(name.to_owned())
    }
}

fn digest(secret: &[u8]) -> String {
    hex::encode(Sha256::digest(secret))
}
