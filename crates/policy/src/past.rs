//! What a caller has done before, as far as a policy's `after` conditions ask.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::{quoted, visible};

/// For each `after` that holds, by its number in the policy, the latest reason why.
pub type Past = BTreeMap<usize, Earlier>;

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Earlier {
    Call {
        time: Timestamp,
        id: String,
        tool: String,
    },
    /// Records are missing before this time. They are taken to have held whatever would tighten.
    Gap {
        time: Timestamp,
    },
}

impl Earlier {
    pub fn is_within(&self, span: Duration, now: Timestamp) -> bool {
        let (Self::Call { time, .. } | Self::Gap { time }) = self;
        // A clock that was set back must not make anything be forgotten.
        Duration::try_from(now.duration_since(*time)).ok().is_none_or(|age| age <= span)
    }

    pub fn call(&self) -> Option<&str> {
        if let Self::Call { id, .. } = self { Some(id) } else { None }
    }
}

impl fmt::Display for Earlier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { time, id, tool } => {
                write!(f, "the call {} of {} at {time:.0}", visible(id), quoted(tool))
            }
            Self::Gap { time } => {
                write!(f, "a gap in the audit log before {time:.0}, which may hide such a call")
            }
        }
    }
}
