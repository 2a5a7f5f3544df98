//! What a running server knows of the tokens.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs};

use guard::error::CallError;
use jiff::Timestamp;
use parking_lot::Mutex;
use policy::text::quoted;
use subtle::ConstantTimeEq;

use super::oidc::{Provider, Refusal};
use super::{Role, SHARED, Token, Tokens, digest, random_secret, shared};
use crate::config::settings::Settings;
use crate::config::teams::Teams;

/// One more sign-in to the console ends the approver's oldest.
const MOST_SIGN_INS: usize = 16;

/// The sender of a valid token.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Identity {
    pub name: String,
    pub is_approver: bool,
    /// A caller's.
    pub team: Option<String>,
    /// An approver's.
    pub teams: Teams,
    /// Tells a token from an earlier one of the same name. None for the provider's, whose holder
    /// stays the same caller when it is renewed.
    sha256: Option<String>,
}

#[derive(Debug)]
pub enum Rejection {
    Missing,
    Unknown,
    Expired { name: String, team: Option<String> },
    Provider(Refusal),
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("no token"),
            Self::Unknown => f.write_str("unknown token"),
            Self::Expired { name, .. } => write!(f, "the token of {} has expired", quoted(name)),
            Self::Provider(refusal) => fmt::Display::fmt(refusal, f),
        }
    }
}

/// Changes whenever the file does. None while there is no file.
type Stamp = Option<(u64, u64, i64, i64)>;

pub struct Keyring {
    stored: Tokens,
    shared: Option<Token>,
    loaded: Mutex<(Stamp, Arc<[Token]>)>,
    pub provider: Option<Provider>,
    /// The tokens of approvers who came through the provider, oldest first. They end with the server.
    signed_in: Mutex<Vec<Token>>,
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
        let provider = settings.http.oidc.clone().map(Provider::new).transpose()?;
        if shared.is_none() && provider.is_none() && tokens.iter().all(Token::has_expired) {
            return Err("HTTP needs a key: run `ghidra-guard token add NAME`, or set \
                        GHMCP_API_KEY in the environment or in `.env`"
                .into());
        }
        let loaded = Mutex::new((stamp, tokens.into()));
        Ok(Self { stored, shared, loaded, provider, signed_in: Mutex::default() })
    }

    pub async fn identify(&self, secret: &[u8]) -> Result<Identity, Rejection> {
        let is_jwt = secret.iter().filter(|&&byte| byte == b'.').count() == 2;
        match (self.find(digest(secret)), &self.provider) {
            (Err(Rejection::Unknown), Some(provider)) if is_jwt => {
                let (name, team) = provider.caller(secret).await.map_err(Rejection::Provider)?;
                Ok(Identity {
                    name,
                    is_approver: false,
                    team,
                    teams: Teams::default(),
                    sha256: None,
                })
            }
            (found, _) => found,
        }
    }

    /// None for a caller from the provider, who has to come with a token for that to be known.
    pub fn still_admits(&self, identity: &Identity) -> Option<bool> {
        Some(self.find(identity.sha256.clone()?).is_ok())
    }

    /// Returns a token for an approver whom the provider has vouched for.
    pub fn sign_in(
        &self,
        name: String,
        teams: Teams,
        lifetime: Duration,
    ) -> Result<String, CallError> {
        let (secret, created) = (random_secret()?, Timestamp::now());
        let (expires, sha256) = (Some(created + lifetime), digest(secret.as_bytes()));
        let mut signed_in = self.signed_in.lock();
        let mut theirs = signed_in.iter().filter(|token| token.name == name).count();
        signed_in.retain(|token| {
            let makes_room = token.name == name && theirs >= MOST_SIGN_INS;
            theirs -= usize::from(makes_room);
            !makes_room && !token.has_expired()
        });
        let role = Role::Approver;
        signed_in.push(Token { name, role, team: None, teams, created, expires, sha256 });
        Ok(secret)
    }

    /// A named token stays, as only `token revoke` ends it.
    pub fn sign_out(&self, identity: &Identity) {
        self.signed_in.lock().retain(|token| Some(&token.sha256) != identity.sha256.as_ref());
    }

    pub async fn follow_provider(&self) -> ! {
        match &self.provider {
            Some(provider) => provider.follow_keys().await,
            None => loop {
                std::future::pending::<()>().await;
            },
        }
    }

    fn find(&self, sha256: String) -> Result<Identity, Rejection> {
        let (named, signed_in) = (self.named(), self.signed_in.lock());
        let is_sent = |token: &&Token| token.sha256.as_bytes().ct_eq(sha256.as_bytes()).into();
        let mut tokens = named.iter().chain(&self.shared).chain(signed_in.iter());
        let token = tokens.find(is_sent).ok_or(Rejection::Unknown)?;
        let name = token.name.clone();
        if token.has_expired() {
            return Err(Rejection::Expired { name, team: token.team.clone() });
        }
        let (team, teams) = (token.team.clone(), token.teams.clone());
        let is_approver = token.role == Role::Approver;
        Ok(Identity { name, is_approver, team, teams, sha256: Some(sha256) })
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
