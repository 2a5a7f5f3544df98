//! Who a checked token says that its holder is.

use policy::text::{is_hidden, quoted};
use serde_json::Value;

use super::refusal::Refusal;
use crate::config::settings::oidc::Oidc;
use crate::config::teams::{self, Teams};

/// No token's name has a colon, so no one at the provider can take a token's rights or its past.
const PREFIX: &str = "oidc:";
/// OpenID Connect's limit for `sub`.
const MAX_NAME_BYTES: usize = 255;

pub(super) struct Claims<'a> {
    pub(super) all: Value,
    pub(super) settings: &'a Oidc,
}

impl Claims<'_> {
    pub(super) fn name(&self) -> Result<String, Refusal> {
        let claim = &self.settings.who_claim;
        let Some(Value::String(name)) = self.get(claim) else {
            return Err(unfit(claim, "is missing, or is not text"));
        };
        // Anyone can type another's address into their own profile.
        let is_unverified = claim == "email" && self.switch("email_verified") != Some(true);
        let is_odd = |c: char| c.is_control() || c.is_whitespace() || is_hidden(c);
        if is_unverified {
            Err(unfit(claim, "is an address that the provider has not verified"))
        } else if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(is_odd) {
            Err(unfit(claim, &format!("must be one word of up to {MAX_NAME_BYTES} bytes")))
        } else {
            Ok(format!("{PREFIX}{name}"))
        }
    }

    pub(super) fn team_of_caller(&self) -> Result<Option<String>, Refusal> {
        let mut teams = self.teams()?;
        match &self.settings.team_claim {
            Some(claim) if teams.len() > 1 => {
                Err(unfit(claim, "names several teams, and a caller is in one"))
            }
            _ => Ok(teams.pop()),
        }
    }

    /// `claim` is either a switch, for the approver's own teams, or names the teams.
    pub(super) fn teams_of_approver(&self, claim: &str) -> Result<Teams, Refusal> {
        let names = match self.switch(claim) {
            Some(true) => Some(self.teams()?),
            Some(false) => None,
            None => self.names(claim),
        };
        let names = names.ok_or_else(|| unfit(claim, "does not make them an approver"))?;
        Teams::parse(&names).map_err(|why| unfit(claim, &format!("is of no use: {why}")))
    }

    /// Where there are teams, no one may land in the project of those without one.
    fn teams(&self) -> Result<Vec<String>, Refusal> {
        let Some(claim) = &self.settings.team_claim else { return Ok(Vec::new()) };
        let names = self.names(claim).ok_or_else(|| unfit(claim, "names no team"))?;
        let checked = names.iter().map(|name| teams::check_name(name)).collect::<Result<_, _>>();
        checked.map_err(|why| unfit(claim, &format!("is of no use: {why}")))
    }

    /// One name, or a list that is not empty.
    fn names(&self, claim: &str) -> Option<Vec<String>> {
        let names = match self.get(claim)? {
            Value::Array(names) => names.as_slice(),
            name => std::slice::from_ref(name),
        };
        let names: Option<Vec<_>> = names.iter().map(|name| Some(name.as_str()?.into())).collect();
        names.filter(|names| !names.is_empty())
    }

    /// Some providers have only text for a user's attributes.
    fn switch(&self, claim: &str) -> Option<bool> {
        let value = self.get(claim)?;
        value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok())
    }

    /// A claim of that very name, which may be a URL. Otherwise each dot leads into an object.
    fn get(&self, claim: &str) -> Option<&Value> {
        let nested = || claim.split('.').try_fold(&self.all, |outer, key| outer.get(key));
        self.all.get(claim).or_else(nested)
    }
}

fn unfit(claim: &str, what: &str) -> Refusal {
    Refusal::Unfit(format!("the provider's claim {} {what}", quoted(claim)))
}
