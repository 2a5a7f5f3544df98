//! Who may call over HTTP: named tokens, kept as hashes, the one shared key, and those for whom an
//! identity provider vouches.

pub mod keyring;
pub mod oidc;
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
use super::teams::{self, Teams};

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
    /// A caller's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    /// An approver's.
    #[serde(default, skip_serializing_if = "Teams::is_empty")]
    pub teams: Teams,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
    /// A token is 256 random bits, so a slow or salted hash would add nothing.
    sha256: String,
}

impl Token {
    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= Timestamp::now())
    }

    /// Callers in different teams may share a name. An approver's is theirs alone.
    fn clashes_with(&self, other: &Self) -> bool {
        self.name.eq_ignore_ascii_case(&other.name)
            && (self.team == other.team || [self.role, other.role].contains(&Role::Approver))
    }

    fn event(&self, change: &str) -> Event {
        Event::Token { name: self.name.clone(), team: self.team.clone(), change: change.into() }
    }
}

#[derive(Default, Deserialize, Serialize)]
struct Issued {
    tokens: Vec<Token>,
}

impl Stored for Issued {
    const VERSION: u32 = 2;

    /// A release that knows no teams would put their callers in one project.
    fn version(&self) -> u32 {
        let has_teams = |token: &Token| token.team.is_some() || !token.teams.is_empty();
        if self.tokens.iter().any(has_teams) { Self::VERSION } else { 1 }
    }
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
        teams: &[String],
        expires: Option<Timestamp>,
        log: &Log,
    ) -> Result<String, CallError> {
        let (team, teams) = membership(role, teams).map_err(CallError::bad_argument)?;
        let secret = random_secret()?;
        let (name, sha256) = (name.to_owned(), digest(secret.as_bytes()));

        let _locked = self.lock()?;
        let new = Token { name, role, team, teams, created: Timestamp::now(), expires, sha256 };
        let mut tokens = self.list()?;
        if let Some(taken) = tokens.iter().find(|token| token.clashes_with(&new)) {
            let name = quoted(&taken.name);
            return Err(CallError::bad_argument(format!(
                "there is already a token named {name}; revoke it first, or choose another name"
            )));
        }
        log.record_durably(&new.event("added"))?;
        tokens.push(new);
        self.save(tokens).map(|()| secret)
    }

    /// `team` is that of a caller. Takes effect even when the log cannot be written.
    pub fn revoke(&self, name: &str, team: Option<&str>, log: &Log) -> Result<(), CallError> {
        let _locked = self.lock()?;
        let is_meant = |token: &Token| token.name == name && token.team.as_deref() == team;
        let (revoked, kept): (Vec<_>, Vec<_>) = self.list()?.into_iter().partition(is_meant);
        let Some(revoked) = revoked.first() else { return Err(no_such_token(name, team, &kept)) };
        self.save(kept)?;
        log.record_durably(&revoked.event("revoked"))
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

fn membership(role: Role, names: &[String]) -> Result<(Option<String>, Teams), String> {
    match (role, names) {
        (Role::Approver, _) => Ok((None, Teams::parse(names)?)),
        (Role::Caller, []) => Ok((None, Teams::default())),
        (Role::Caller, [name]) => Ok((Some(teams::check_name(name)?), Teams::default())),
        (Role::Caller, _) => Err("a caller is in one team; only an approver has several".into()),
    }
}

fn no_such_token(name: &str, team: Option<&str>, tokens: &[Token]) -> CallError {
    let namesake = tokens.iter().find(|token| token.name == name).map(|token| &token.team);
    let help = match (namesake, nearest(name, tokens.iter().map(|token| token.name.as_str()))) {
        (Some(Some(other)), _) => format!("did you mean the one with `--team {other}`?"),
        (Some(None), _) => "did you mean the one without `--team`?".to_owned(),
        _ if name == SHARED => "to end the shared key, unset GHMCP_API_KEY".to_owned(),
        (None, Some(meant)) => format!("did you mean {}?", quoted(meant)),
        (None, None) => "see `ghidra-guard token list`".to_owned(),
    };
    let among = match (team, namesake) {
        (Some(team), _) => format!(" of the team {}", quoted(team)),
        (None, Some(_)) => " without a team".to_owned(),
        (None, None) => String::new(),
    };
    CallError::not_found(format!("no token{among} is named {}; {help}", quoted(name)))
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

pub fn random_secret() -> Result<String, CallError> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| CallError::failed("make a token", error))?;
    Ok(format!("{PREFIX}{}", hex::encode(random)))
}

fn digest(secret: &[u8]) -> String {
    hex::encode(Sha256::digest(secret))
}
