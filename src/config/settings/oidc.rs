//! The `[oidc]` table: which provider vouches for callers and approvers, and with which claims.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use url::{Host, Url};

use super::given::Given;

#[derive(Clone, Debug)]
pub struct Oidc {
    /// As written, since a token's `iss` has to be the very same text.
    pub issuer: String,
    pub audience: String,
    /// Where clients reach this server: an origin, with or without `/mcp`.
    pub url: Url,
    pub scopes: Vec<String>,
    pub who_claim: String,
    pub team_claim: Option<String>,
    pub console: Option<ConsoleClient>,
}

/// The console, as the provider knows it.
#[derive(Clone, Debug)]
pub struct ConsoleClient {
    pub id: String,
    pub secret_file: Option<PathBuf>,
    pub approver_claim: String,
    /// How long an approver stays signed in.
    pub lifetime: Duration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    issuer: String,
    audience: String,
    url: Option<String>,
    #[serde(default)]
    scopes: Vec<String>,
    who_claim: Option<String>,
    team_claim: Option<String>,
    approver_claim: Option<String>,
    client_id: Option<String>,
    client_secret_file: Option<String>,
    console_s: Option<u32>,
}

impl Oidc {
    pub(super) fn read(given: &mut Given) -> Result<Option<Self>, String> {
        let checked = given.table("oidc")?.map(|written| Self::check(written, given));
        checked.transpose().map_err(|why| given.fault(format!("in [oidc]: {why}")))
    }

    fn check(written: Written, given: &Given) -> Result<Self, &'static str> {
        let Written { issuer, audience, url, scopes, client_id, approver_claim, .. } = written;
        protected_url(&issuer).ok_or("`issuer` must be an https URL, or http on loopback")?;
        let url = protected_url(url.as_ref().unwrap_or(&audience));
        let url = url.filter(|url| ["/", "/mcp"].contains(&url.path())).ok_or(
            "`url` must be where clients reach this server, such as `https://guard.example/mcp`: \
             https, or http on loopback. It can be left out if `audience` is that",
        )?;
        let is_word = |scope: &String| {
            !scope.is_empty() && scope.chars().all(|c| c.is_ascii_graphic() && !"\"\\".contains(c))
        };
        if audience.is_empty() {
            return Err("`audience` is empty");
        } else if !scopes.iter().all(is_word) {
            return Err("each of `scopes` must be one word, without quotes");
        }

        let secret_file = written.client_secret_file.map(|file| given.beside_file(&file));
        let console = match (client_id, approver_claim) {
            (Some(id), _) if id == audience => {
                return Err("`client_id` must differ from `audience`, or an approver's ID token \
                            would pass for a caller's access token");
            }
            (Some(id), Some(approver_claim)) => {
                let lifetime = Duration::from_secs(written.console_s.unwrap_or(8 * 3600).into());
                Some(ConsoleClient { id, secret_file, approver_claim, lifetime })
            }
            (None, None) if secret_file.is_none() => None,
            _ => return Err("the console's sign-in needs both `client_id` and `approver_claim`"),
        };
        let (who_claim, team_claim) =
            (written.who_claim.unwrap_or("sub".into()), written.team_claim);
        Ok(Self { issuer, audience, url, scopes, who_claim, team_claim, console })
    }

    /// The address of one of this server's routes.
    pub fn address_of(&self, path: &str) -> String {
        self.url.origin().ascii_serialization() + path
    }

    /// The path of [`Self::url`], which is empty for a bare origin.
    pub fn own_path(&self) -> &str {
        self.url.path().trim_end_matches('/')
    }
}

fn protected_url(text: &str) -> Option<Url> {
    let is_bare = |url: &Url| url.query().is_none() && url.fragment().is_none();
    Url::parse(text).ok().filter(|url| is_protected(url) && is_bare(url))
}

/// Whether keys and secrets can travel to `url` unseen and unchanged.
pub fn is_protected(url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
}
