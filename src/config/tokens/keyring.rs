//! What a running server knows of the tokens.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::{fmt, fs};

use jiff::Timestamp;
use parking_lot::Mutex;
use policy::text::quoted;
use subtle::ConstantTimeEq;

use super::{Role, SHARED, Token, Tokens, digest, shared};
use crate::config::settings::Settings;
use crate::config::teams::Teams;

/// The sender of a valid token.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Identity {
    pub name: String,
    pub is_approver: bool,
    /// A caller's.
    pub team: Option<String>,
    /// An approver's.
    pub teams: Teams,
    /// Tells a token from an earlier one of the same name.
    sha256: String,
}

#[derive(Debug)]
pub enum Rejection {
    Missing,
    Unknown,
    Expired(String),
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("no token"),
            Self::Unknown => f.write_str("unknown token"),
            Self::Expired(name) => write!(f, "the token of {} has expired", quoted(name)),
        }
    }
}

/// Changes whenever the file does. None while there is no file.
type Stamp = Option<(u64, u64, i64, i64)>;

pub struct Keyring {
    stored: Tokens,
    shared: Option<Token>,
    loaded: Mutex<(Stamp, Arc<[Token]>)>,
}

impl Keyring {
    /// Fails unless someone could get in.
    pub fn open(settings: &Settings) -> Result<Self, String> {
        let stored = Tokens::new(settings);
        let stamp = stamp(&stored);
        let tokens = stored.list().map_err(|error| error.message)?;
        let shared = shared::key(settings)?.map(|key| Token {
            name: SHARED.to_owned(),
            role: Role::Caller,
            team: None,
            teams: Teams::default(),
            created: Timestamp::now(),
            expires: None,
            sha256: digest(key.as_bytes()),
        });
        if shared.is_none() && tokens.iter().all(Token::has_expired) {
            return Err("HTTP needs a key: run `ghidra-guard token add NAME`, or set \
                        GHMCP_API_KEY in the environment or in `.env`"
                .into());
        }
        Ok(Self { stored, shared, loaded: Mutex::new((stamp, tokens.into())) })
    }

    pub fn identify(&self, secret: &[u8]) -> Result<Identity, Rejection> {
        self.find(digest(secret))
    }

    pub fn still_admits(&self, identity: &Identity) -> bool {
        self.find(identity.sha256.clone()).is_ok()
    }

    fn find(&self, sha256: String) -> Result<Identity, Rejection> {
        let named = self.named();
        let is_sent = |token: &&Token| token.sha256.as_bytes().ct_eq(sha256.as_bytes()).into();
        let token = named.iter().chain(&self.shared).find(is_sent).ok_or(Rejection::Unknown)?;
        let name = token.name.clone();
        if token.has_expired() {
            return Err(Rejection::Expired(name));
        }
        let (team, teams) = (token.team.clone(), token.teams.clone());
        Ok(Identity { name, is_approver: token.role == Role::Approver, team, teams, sha256 })
    }

    /// The tokens as their file now stands. One that cannot be read admits no one.
    fn named(&self) -> Arc<[Token]> {
        let mut loaded = self.loaded.lock();
        let stamp = stamp(&self.stored);
        if stamp != loaded.0 {
            let tokens = self.stored.list().unwrap_or_else(|error| {
                tracing::error!("no named token works until this is mended: {error}");
                Vec::new()
            });
            *loaded = (stamp, tokens.into());
        }
        Arc::clone(&loaded.1)
    }
}

fn stamp(stored: &Tokens) -> Stamp {
    let file = fs::metadata(&stored.file).ok()?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
