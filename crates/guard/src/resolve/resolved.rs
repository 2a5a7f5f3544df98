//! What resolving ends in: the acts of a call, and what it may reach.

use policy::Act;

use super::{Inventory, Reach};
use crate::error::CallError;

#[derive(Debug)]
pub struct Resolved {
    pub acts: Vec<Act>,
    pub doubts: Vec<Doubt>,
    /// An error when resolving stopped early: at a denial, or at an input that cannot be used.
    pub reach: Result<Reach, CallError>,
}

/// A `delete` that the call has only if its edit replaces a type, which Ghidra alone can tell.
#[derive(Debug)]
pub struct Doubt {
    pub delete: Act,
    pub(super) edit: serde_json::Value,
}

impl Resolved {
    pub(super) fn stopped(acts: Vec<Act>, error: CallError) -> Self {
        Self { acts, doubts: Vec::new(), reach: Err(error) }
    }

    /// Adds the acts of those doubts that prove true, and returns them.
    pub async fn settle_doubts(
        &mut self,
        inventory: &dyn Inventory,
    ) -> Result<Vec<Act>, CallError> {
        let mut deletes = Vec::new();
        for Doubt { delete, edit } in std::mem::take(&mut self.doubts) {
            let program = delete.program.known().map_or("", String::as_str);
            if inventory.replaces_type(program, &edit).await? {
                deletes.push(delete);
            }
        }
        self.acts.extend_from_slice(&deletes);
        Ok(deletes)
    }

    /// Adds the acts of the doubts that `is_true` picks, without asking.
    pub(crate) fn assume(&mut self, is_true: impl Fn(&Act) -> bool) {
        let assumed = self.doubts.extract_if(.., |doubt| is_true(&doubt.delete));
        self.acts.extend(assumed.map(|doubt| doubt.delete));
    }
}

pub(super) fn stopped_at_denial() -> CallError {
    CallError::denied("the policy denies this call")
}
