//! Why a hook is not live, or may not be.

use std::fmt;

pub struct Obstacle {
    /// False if that depends on how the client is started, or could not be found out.
    pub is_certain: bool,
    what: String,
    pub fix: String,
}

impl Obstacle {
    pub(super) fn certain(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { is_certain: true, what: what.into(), fix: fix.into() }
    }

    pub(super) fn possible(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { is_certain: false, ..Self::certain(what, fix) }
    }

    pub fn unreadable(why: String) -> Self {
        Self::possible(why, "correct that file")
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_certain { "is not" } else { "may not be" };
        write!(f, "the hook {verb} live: {}", self.what)
    }
}
