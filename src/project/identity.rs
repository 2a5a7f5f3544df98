//! Holding a call to the programs that were judged. A name is only a label, and an import or a
//! restore can give it to another program at any time.

use std::collections::HashMap;

use guard::Grant;
use guard::error::CallError;
use guard::resolve::Identity;
use parking_lot::Mutex;

use super::store::{Turn, Turns};

/// How often each name may have come to mean another program.
#[derive(Default)]
pub struct Meanings {
    changes: Mutex<HashMap<String, u64>>,
    changing: Turns<String>,
}

/// What a name meant at some moment.
#[derive(Clone)]
pub struct Meaning {
    name: String,
    changes: u64,
}

impl Meanings {
    /// For a writer that may put another program under `name` while it holds the result.
    pub async fn change(&self, name: &str) -> Turn {
        let turn = self.changing.take(name.to_owned()).await;
        *self.changes.lock().entry(name.to_owned()).or_default() += 1;
        turn
    }

    /// Waits for a change that is under way. Take this first, and then look at the program.
    pub async fn now(&self, name: &str) -> Meaning {
        let _settled = self.changing.take(name.to_owned()).await;
        Meaning { name: name.to_owned(), changes: self.count(name) }
    }

    /// Fails if what was read since then may be another program's.
    pub fn confirm(&self, then: &Meaning) -> Result<(), CallError> {
        let holds = self.count(&then.name) == then.changes;
        if holds { Ok(()) } else { Err(CallError::outdated(&then.name)) }
    }

    fn count(&self, name: &str) -> u64 {
        self.changes.lock().get(name).copied().unwrap_or(0)
    }
}

/// Fails unless `found` is what the name meant when the call was judged.
pub fn expect<A>(grant: &Grant<A>, found: Option<&Identity>) -> Result<(), CallError> {
    if grant.identity() == found { Ok(()) } else { Err(CallError::outdated(grant.name())) }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_read_stands_unless_its_name_was_given_away_meanwhile() {
        let meanings = Meanings::default();
        let (before, other) = (meanings.now("fw").await, meanings.now("other").await);
        let import = meanings.change("fw").await;
        assert!(meanings.confirm(&before).unwrap_err().is_outdated());
        assert!(meanings.confirm(&other).is_ok());
        assert!(meanings.now("fw").now_or_never().is_none(), "it waits for the import");

        drop(import);
        assert!(meanings.confirm(&before).is_err());
        assert!(meanings.confirm(&meanings.now("fw").await).is_ok());
    }
}
