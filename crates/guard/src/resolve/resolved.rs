//! What resolving ends in: the acts of a call, and what it may reach.

use policy::{Act, Basis, Effect, SingleEdit};

use super::given::Given;
use super::{Checked, Inventory, Reach, Rehearsal};
use crate::call::Caller;
use crate::catalog::Role;
use crate::error::CallError;
use crate::json;

#[derive(Debug)]
pub struct Resolved {
    pub acts: Vec<Act>,
    pub doubts: Vec<Doubt>,
    /// An error when resolving stopped early: at a denial, or at an input that cannot be used.
    pub reach: Result<Reach, CallError>,
}

/// A `delete` that the call has only if its edit replaces someone else's type, which Ghidra alone
/// can tell.
#[derive(Debug)]
pub struct Doubt {
    pub delete: Act,
    /// The edit's place in its batch.
    pub(super) index: usize,
}

impl Resolved {
    pub(super) fn stopped(acts: Vec<Act>, error: CallError) -> Self {
        Self { acts, doubts: Vec::new(), reach: Err(error) }
    }

    /// Adds the acts of those doubts that prove true, and returns them.
    pub async fn settle_doubts(
        &mut self,
        inventory: &dyn Inventory,
        Checked { tool, args, .. }: &Checked,
        caller: &Caller,
    ) -> Result<Vec<Act>, CallError> {
        let doubts = std::mem::take(&mut self.doubts);
        let Some(last) = doubts.last() else { return Ok(Vec::new()) };
        // The earlier edits may define what a later one uses or replaces.
        let given = Given { tool, args };
        let edits = given.values(Role::Edits).flat_map(|(_, edits)| json::items(edits));
        let rehearsal = Rehearsal {
            program: last.delete.program.known().cloned().unwrap_or_default(),
            caller: caller.clone(),
            edits: edits.take(last.index + 1).cloned().collect(),
        };
        let replaces = inventory.replaces_types(&rehearsal).await?;
        let proven = doubts.into_iter().filter(|doubt| replaces.get(doubt.index) != Some(&false));
        let deletes: Vec<_> = proven.map(|doubt| doubt.delete).collect();
        self.acts.extend_from_slice(&deletes);
        Ok(deletes)
    }

    /// Adds an act for each edit that the tool plans, as `apply_edits` has for those it is given.
    pub(crate) fn plan(&mut self, edits: &[SingleEdit]) {
        let is_edit = |act: &&Act| act.effect == Effect::Edit && act.basis == Basis::Direct;
        if let (Some(whole), Ok(reach)) = (self.acts.iter().find(is_edit).cloned(), &mut self.reach)
        {
            self.acts
                .extend(edits.iter().map(|it| Act { edit: Some(it.clone()), ..whole.clone() }));
            reach.planned = edits.to_vec();
        }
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
