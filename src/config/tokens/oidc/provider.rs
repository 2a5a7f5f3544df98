//! Talking to the provider: finding its keys, and the console's code flow.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use policy::text::quoted;
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use url::Url;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::cache::Cache;
use super::claims::Claims;
use super::keys::{Keys, Unchecked, invalid};
use super::refusal::Refusal;
use super::signatures;
use crate::config::post::{explained, http_client};
use crate::config::settings::oidc::{ConsoleClient, Oidc, is_protected};
use crate::config::teams::Teams;

/// A key that the provider withdraws works for this long at most.
const BETWEEN_RENEWALS: Duration = Duration::from_mins(5);
const BETWEEN_RETRIES: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Anyone can bring a made-up code, and must not flood the provider that way.
const MAX_REDEMPTIONS: usize = 4;

pub struct Provider {
    pub settings: Oidc,
    client_secret: Option<String>,
    http: reqwest::Client,
    published: Cache<Published>,
    redemptions: Semaphore,
}

struct Published {
    discovery: Discovery,
    keys: Keys,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: String,
    /// A provider for machines alone has neither.
    authorization_endpoint: Option<String>,
    token_endpoint: Option<String>,
}

/// One sign-in to the console. All follows from a secret that only the browser keeps, so that
/// sign-ins which are never finished cost the server nothing.
pub struct Attempt<'a> {
    pub client: &'a ConsoleClient,
    pub redirect_uri: String,
    /// PKCE's code verifier.
    pub secret: String,
}

impl Attempt<'_> {
    pub fn state(&self) -> String {
        self.hashed("state ")
    }

    fn nonce(&self) -> String {
        self.hashed("nonce ")
    }

    fn hashed(&self, label: &str) -> String {
        let hash = Sha256::new_with_prefix(label).chain_update(&self.secret).finalize();
        BASE64_URL_SAFE_NO_PAD.encode(hash)
    }
}

impl Provider {
    /// Asks the provider nothing, so that a server starts while it is down.
    pub fn new(settings: Oidc) -> Result<Self, String> {
        signatures::install();
        let file = settings.console.as_ref().and_then(|client| client.secret_file.as_ref());
        let client_secret = file.map(|file| {
            let secret = fs::read_to_string(file).map(|secret| secret.trim().to_owned());
            secret.map_err(|error| {
                format!(
                    "cannot read `client_secret_file` {}: {error}",
                    quoted(file.to_string_lossy())
                )
            })
        });
        let client_secret = client_secret.transpose()?;
        let http = http_client().map_err(|error| explained(&error).to_string())?;
        let redemptions = Semaphore::new(MAX_REDEMPTIONS);
        Ok(Self { settings, client_secret, http, published: Cache::new(), redemptions })
    }

    pub async fn follow_keys(&self) -> ! {
        let mut pause = BETWEEN_RENEWALS;
        loop {
            let renewed = self.renewed().await;
            if let Err(refusal) = &renewed
                && pause == BETWEEN_RENEWALS
            {
                tracing::warn!("{refusal}");
            }
            pause = if renewed.is_ok() { BETWEEN_RENEWALS } else { BETWEEN_RETRIES };
            tokio::time::sleep(pause).await;
        }
    }

    /// The name and the team of an access token's holder.
    pub async fn caller(&self, token: &[u8]) -> Result<(String, Option<String>), Refusal> {
        let claims = self.check(token, &self.settings.audience).await?;
        let says = |claim: &str, text: &str| claims.all.get(claim).is_some_and(|it| *it == text);
        let console = self.settings.console.as_ref();
        if says("typ", "ID") || console.is_some_and(|client| says("azp", &client.id)) {
            return Err(invalid("is from a sign-in, and no access token"));
        }
        let name = claims.name()?;
        let team = claims.team_of_caller().map_err(|refusal| refusal.of(&name))?;
        Ok((name, team))
    }

    /// Where the browser goes to sign in.
    pub async fn begin(&self, attempt: &Attempt<'_>) -> Result<Url, Refusal> {
        let published = self.published().await?;
        let address = published.discovery.authorization_endpoint.as_deref();
        let mut url = endpoint(address, "authorization_endpoint").map_err(Refusal::Unavailable)?;
        let more = self.settings.scopes.iter().map(String::as_str).filter(|it| *it != "openid");
        url.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &attempt.client.id)
            .append_pair("redirect_uri", &attempt.redirect_uri)
            .append_pair("scope", &Vec::from_iter(["openid"].into_iter().chain(more)).join(" "))
            .append_pair("state", &attempt.state())
            .append_pair("nonce", &attempt.nonce())
            .append_pair("code_challenge", &attempt.hashed(""))
            .append_pair("code_challenge_method", "S256");
        Ok(url)
    }

    /// The name and the teams of the approver whose browser has brought `code`.
    pub async fn finish(
        &self,
        attempt: &Attempt<'_>,
        code: &str,
    ) -> Result<(String, Teams), Refusal> {
        let (client, token) = (attempt.client, self.redeem(attempt, code).await?);
        let claims = self.check(token.as_bytes(), &client.id).await?;
        let is_ours = claims.all.get("nonce").is_some_and(|nonce| *nonce == attempt.nonce())
            && claims.all.get("azp").is_none_or(|party| *party == client.id);
        if !is_ours {
            return Err(invalid("is from another sign-in"));
        }
        let name = claims.name()?;
        let teams = claims.teams_of_approver(&client.approver_claim);
        Ok((name.clone(), teams.map_err(|refusal| refusal.of(&name))?))
    }

    /// Trades `code` for an ID token.
    async fn redeem(&self, attempt: &Attempt<'_>, code: &str) -> Result<String, Refusal> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Redeemed {
            Token { id_token: String },
            Refused { error: String },
        }

        let _turn = self.redemptions.try_acquire().map_err(|_| {
            Refusal::Unavailable(format!("it is busy with {MAX_REDEMPTIONS} other sign-ins"))
        })?;
        let published = self.published().await?;
        let address = published.discovery.token_endpoint.as_deref();
        let url = endpoint(address, "token_endpoint").map_err(Refusal::Unavailable)?;
        let form = Serializer::new(String::new())
            .append_pair("grant_type", "authorization_code")
            .append_pair("client_id", &attempt.client.id)
            .append_pair("redirect_uri", &attempt.redirect_uri)
            .append_pair("code", code)
            .append_pair("code_verifier", &attempt.secret)
            .finish();
        let mut request = self.http.post(url).body(form);
        if let Some(secret) = &self.client_secret {
            let encoded = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
            request = request.basic_auth(encoded(&attempt.client.id), Some(encoded(secret)));
        }
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        match answer(request, "token endpoint").await.map_err(Refusal::Unavailable)? {
            Redeemed::Token { id_token } => Ok(id_token),
            Redeemed::Refused { error } => Err(Refusal::by_provider(&error)),
        }
    }

    async fn check(&self, token: &[u8], audience: &str) -> Result<Claims<'_>, Refusal> {
        let token = Unchecked::new(token, &self.settings.issuer, audience)?;
        let known = self.published.get().map_or(Ok(None), |known| known.keys.check(&token))?;
        let all = match known {
            Some(all) => all,
            None => {
                let renewed = self.renewed().await?;
                renewed.keys.check(&token)?.ok_or_else(|| renewed.keys.mismatch(&token))?
            }
        };
        Ok(Claims { all, settings: &self.settings })
    }

    async fn published(&self) -> Result<Arc<Published>, Refusal> {
        match self.published.get() {
            Some(known) => Ok(known),
            None => self.renewed().await,
        }
    }

    async fn renewed(&self) -> Result<Arc<Published>, Refusal> {
        self.published.renew(self.fetch()).await.map_err(Refusal::Unavailable)
    }

    async fn fetch(&self) -> Result<Published, String> {
        let issuer = &self.settings.issuer;
        let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let discovery: Discovery = answer(self.http.get(url), "discovery document").await?;
        if discovery.issuer != *issuer {
            return Err(format!("it calls itself {}; check `issuer`", quoted(&discovery.issuer)));
        }
        let url = endpoint(Some(&discovery.jwks_uri), "jwks_uri")?;
        Ok(Published { keys: Keys::of(answer(self.http.get(url), "key set").await?), discovery })
    }
}

fn endpoint(address: Option<&str>, name: &str) -> Result<Url, String> {
    let url = address.and_then(|address| Url::parse(address).ok()).filter(is_protected);
    url.ok_or_else(|| format!("its `{name}` is no https URL"))
}

/// OAuth says no with 400 or 401, and gives its reason in the body.
async fn answer<T: DeserializeOwned>(request: RequestBuilder, what: &str) -> Result<T, String> {
    let failed = |error: reqwest::Error| format!("asking for its {what}: {}", explained(&error));
    let mut response = request.send().await.map_err(failed)?;
    let (status, mut body) = (response.status(), Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER_BYTES {
            return Err(format!("its {what} has over {MAX_ANSWER_BYTES} bytes"));
        }
    }
    let is_answer =
        matches!(status, StatusCode::OK | StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED);
    let parsed = serde_json::from_slice(&body).ok().filter(|_| is_answer);
    parsed.ok_or_else(|| format!("its {what} is not the JSON that was expected ({status})"))
}
