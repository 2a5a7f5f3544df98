//! Where the questions are: in this account's queue, or behind a guard's HTTP routes.

use std::path::Path;
use std::{env, fs};

use guard::approval::Answer;
use guard::error::CallError;
use policy::text;
use policy::text::quoted;
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::{Host, Url};

use crate::config::post::{explained, http_client};
use crate::config::settings::Settings;
use crate::config::teams::Teams;
use crate::surfaces::inbox::{Approver, Inbox};
use crate::surfaces::notice::Notice;

const TOKEN_VARIABLE: &str = "GHIDRA_GUARD_APPROVER_TOKEN";

pub(super) enum Desk {
    Local(Box<Inbox>),
    Remote(Remote),
}

pub(super) struct Remote {
    client: reqwest::Client,
    url: Url,
    token: String,
}

impl Desk {
    pub(super) fn local(settings: &Settings) -> Self {
        let approver = Approver { name: settings.who.clone(), teams: Teams::all() };
        Self::Local(Inbox::new(settings, approver).into())
    }

    /// No flag takes the token itself, since other users can read a command line.
    pub(super) fn remote(mut url: Url, token_file: Option<&Path>) -> Result<Self, String> {
        let token = match token_file {
            Some(file) => fs::read(file)
                .map_err(|error| error.to_string())
                .and_then(|bytes| text::of_file(&bytes))
                .map_err(|e| format!("could not read {}: {e}", quoted(file.to_string_lossy())))?,
            None => env::var(TOKEN_VARIABLE).unwrap_or_default(),
        };
        let token = token.trim().to_owned();
        if token.is_empty() {
            return Err(format!(
                "`--url` needs an approver's token, in {TOKEN_VARIABLE} or `--token-file`; \
                 `ghidra-guard token add NAME --approver` makes one"
            ));
        }
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        match url.scheme() {
            "http" if !is_loopback => tracing::warn!("the token travels unencrypted; use https"),
            "http" | "https" => {}
            _ => return Err("`--url` must start with `http://` or `https://`".into()),
        }
        // People paste the address that they gave their agent, or their browser.
        let base = url.path().trim_end_matches('/');
        let base = base.trim_end_matches("/mcp").trim_end_matches("/console").to_owned();
        url.set_path(&base);
        let client = http_client().map_err(|error| explained(&error).to_string())?;
        Ok(Self::Remote(Remote { client, url, token }))
    }

    pub(super) async fn list(&self) -> Result<Vec<Notice>, CallError> {
        let notices: Vec<Notice> = match self {
            Self::Local(inbox) => inbox.list()?.into_iter().map(Notice::from).collect(),
            Self::Remote(remote) => remote.send(Method::GET, &["questions"], None).await?,
        };
        if notices.iter().any(|notice| notice.v > Notice::VERSION) {
            return Err(CallError::failed(
                "read the questions",
                "that guard is newer; upgrade this one",
            ));
        }
        Ok(notices)
    }

    pub(super) async fn answer(&self, id: &str, answer: Answer) -> Result<Notice, CallError> {
        match self {
            Self::Local(inbox) => inbox.answer(id, answer).map(Notice::from),
            Self::Remote(remote) => {
                remote.send(Method::POST, &["questions", id], Some(json!({"answer": answer}))).await
            }
        }
    }

    pub(super) async fn revoke(&self, id: &str) -> Result<Notice, CallError> {
        match self {
            Self::Local(inbox) => inbox.revoke(id).map(Notice::from),
            Self::Remote(remote) => remote.send(Method::DELETE, &["grants", id], None).await,
        }
    }
}

impl Remote {
    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &[&str],
        body: Option<Value>,
    ) -> Result<T, CallError> {
        #[derive(Deserialize)]
        struct Refusal {
            error: CallError,
        }

        let guard = quoted(self.url.origin().ascii_serialization());
        let failed =
            |cause: &dyn std::fmt::Display| CallError::failed(format!("ask {guard}"), cause);
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["console", "api"]).extend(route);
        }
        let mut request = self.client.request(method, url).bearer_auth(&self.token);
        if let Some(body) = &body {
            request = request.json(body);
        }
        let response = request.send().await.map_err(|error| failed(&explained(&error)))?;
        let status = response.status();
        if status.is_success() {
            return response.json().await.map_err(|error| failed(&explained(&error)));
        }
        Err(match response.json().await {
            Ok(Refusal { error }) => error,
            Err(_) if matches!(status.as_u16(), 401 | 403) => failed(&"it refuses this token"),
            Err(_) => failed(&format_args!("it said {status}")),
        })
    }
}
