//! Why a provider's token lets no one in.

use policy::text::quoted;

/// Each cause calls for something else of the client.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// It should get a new token.
    #[error("{0}")]
    Invalid(String),
    /// The token is genuine, but gives its holder no place here. A new one would be no better.
    #[error("{0}")]
    Unfit(String),
    /// It should try again later.
    #[error("the identity provider cannot be used: {0}")]
    Unavailable(String),
}

impl Refusal {
    /// For one of OAuth's error codes.
    pub fn by_provider(code: &str) -> Self {
        Self::Invalid(format!("the provider said {}", quoted(code)))
    }

    /// Names the holder of a token that is unfit.
    pub(super) fn of(self, name: &str) -> Self {
        Self::Unfit(format!("for {}, {self}", quoted(name)))
    }
}
