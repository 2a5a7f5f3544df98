//! A program's history, with the sole right to change the program.

use guard::error::CallError;
use guard::{Edit, Grant, ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::blocking;
use crate::project::context::Context;
use crate::project::history::{At, History, Ledger, Record, Step};
use crate::project::program::{Program, unknown};
use crate::project::shared::Project;
use crate::project::store::{Entry, IfAbsent, Turn};
use crate::project::undo::Undo;
use crate::project::writer::{Writer, turn_to_write};
use crate::project::{identity, label};

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct RestoredStep {
    pub call: String,
    pub who: String,
    pub detail: String,
    /// Why it stays as it is.
    pub conflict: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct RestoreResult {
    pub program: String,
    pub dry_run: bool,
    pub restored: Vec<RestoredStep>,
    pub conflicts: Vec<RestoredStep>,
}

pub struct Restorer {
    pub(super) writer: Writer,
    pub(super) ledger: Ledger,
    pub(super) history: History,
    pub(super) revision: Option<String>,
    pub(super) dry_run: bool,
    /// Held if the history has a replacing import or a delete, whose undoing brings another program.
    _changing: Option<Turn>,
}

impl Context {
    /// A deleted program has one too. It needs no Ghidra, unless a change was interrupted.
    pub async fn history(
        &self,
        program: &ProgramArg<guard::History<Read>>,
    ) -> Result<History, CallError> {
        let (grant, name) = (self.grant(program)?, program.name());
        if let Some(identity) = grant.identity()
            && let Some(_turn) = self.project.writers.try_take(name.to_owned())
            && let Err(error) = self.settle(name, &identity.id).await
        {
            self.warn("not_in_history", format!("an interrupted call may be missing: {error}"));
        }
        self.load_history(&grant).await
    }

    async fn load_history<A>(
        &self,
        grant: &Grant<guard::History<A>>,
    ) -> Result<History, CallError> {
        let ledger = grant.identity().map(|identity| self.ledger(&identity.id));
        let records = blocking(move || ledger.map(|ledger| ledger.records()).transpose()).await?;
        // Afterwards, since a label is written before the records that it is about.
        let Project { resident, .. } = &*self.project;
        let programs: Vec<_> = resident.programs().await?.iter().map(Entry::judged).collect();
        identity::expect(
            grant,
            label::history_named(&resident.folder, grant.name(), &programs)?.as_ref(),
        )?;
        records.map(|records| History { records }).ok_or_else(|| unknown(grant.name()))
    }

    /// Waits for the changes that came earlier, and keeps later ones waiting.
    pub async fn restorer(
        &self,
        program: &ProgramArg<guard::History<Edit>>,
        dry_run: bool,
    ) -> Result<Restorer, CallError> {
        let (grant, name) = (self.grant(program)?, program.name());
        let id = grant.identity().ok_or_else(|| unknown(name))?.id.clone();
        let turn = turn_to_write(self, name).await?;
        self.settle(name, &id).await?;
        let (history, ledger) = (self.load_history(&grant).await?, self.ledger(&id));
        let writer = Writer::holding(
            Program::at(self, self.session(IfAbsent::Create).await?, name, id),
            turn,
        );
        writer.session.journal.check(name)?;
        let replaced = |(_, record, step): (At, &Record, &Step)| {
            record.can_be_undone() && step.undo() == Undo::Replaced
        };
        let changing = match !dry_run && history.steps().any(replaced) {
            true => Some(self.project.meanings.change(name).await),
            false => None,
        };
        let revision = writer.reader.revision().await?;
        Ok(Restorer { writer, ledger, history, revision, dry_run, _changing: changing })
    }
}

impl Restorer {
    pub fn history(&self) -> &History {
        &self.history
    }

    pub(super) fn result(
        self,
        restored: Vec<RestoredStep>,
        conflicts: Vec<RestoredStep>,
        are_answers_true: bool,
    ) -> RestoreResult {
        let result = RestoreResult {
            program: self.writer.name.clone(),
            dry_run: self.dry_run,
            restored,
            conflicts,
        };
        if are_answers_true {
            self.writer.leave_unchanged();
        }
        result
    }
}

pub(super) fn row(record: &Record, step: &Step, conflict: Option<String>) -> RestoredStep {
    RestoredStep {
        call: record.call.clone(),
        who: record.who.clone(),
        detail: step.detail.clone(),
        conflict,
    }
}
