//! Tokens that an OpenID Connect provider has signed. `docs/settings.md` has the settings.

mod cache;
mod claims;
mod keys;
mod provider;
mod refusal;
mod signatures;

pub use provider::{Attempt, Provider};
pub use refusal::Refusal;
