//! How broadly a condition matches, which depends on what its rule would do.

use crate::{Fact, Verdict};

/// Which way a match moves the verdict. What tightens is matched broadly: any spelling of a path,
/// any item of a list. What loosens is matched narrowly: the resolved path, every item.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Leaning {
    Tighten,
    Loosen,
}

impl Leaning {
    pub(super) fn of(verdict: Verdict) -> Self {
        if verdict == Verdict::Allow { Self::Loosen } else { Self::Tighten }
    }

    /// An exception leans against its rule.
    pub(super) fn opposite(self) -> Self {
        if self == Self::Loosen { Self::Tighten } else { Self::Loosen }
    }

    pub(super) fn test<T>(self, fact: &Fact<T>, holds: impl FnOnce(&T) -> bool) -> bool {
        match fact {
            Fact::Known(value) => holds(value),
            Fact::Open => self == Self::Loosen,
            Fact::Absent => false,
        }
    }
}
