//! Making edits that a tool has worked out from another program.

use guard::error::CallError;
use guard::{Edit, ProgramArg, Read};

use super::context::Context;
use super::editing::{EditResult, Manner};
use super::edits;
use super::program::Program;
use super::store::Origins;
use super::writer::Writer;

impl Context {
    /// `plan` gets the source and the target, which nobody else changes until its edits are made.
    /// It runs twice, since the guard judges those edits first. The target takes on the source's
    /// origins. Returns a row for each edit, and the rest of the plan.
    pub async fn transfer<T, F>(
        &self,
        source: &ProgramArg<Read>,
        target: &ProgramArg<Edit>,
        dry_run: bool,
        plan: impl FnOnce(Program, Program) -> F,
    ) -> Result<(Vec<EditResult>, T), CallError>
    where
        F: Future<Output = Result<(Vec<edits::Edit>, T), CallError>>,
    {
        if source.name() == target.name() {
            return Err(CallError::bad_argument("`program` and `other` are the same program"));
        }
        let grant = self.grant(source)?;
        let (source, meaning) = self.read(&grant).await?;
        let writer = Writer::of(self, &self.grant(target)?).await?;
        let planned = plan(source, Program::clone(&writer)).await;
        let judged = self.project.meanings.confirm(&meaning).and(planned).and_then(|planned| {
            let singles = planned.0.iter().filter_map(|edit| edit.as_single(&writer.name));
            self.permit.expect_judged(&Vec::from_iter(singles)).map(|()| planned)
        });
        let (edits, rest) = match judged {
            Ok((edits, rest)) if !edits.is_empty() => (edits, rest),
            nothing => {
                writer.leave_unchanged();
                return nothing.map(|(_, rest)| (Vec::new(), rest));
            }
        };

        let entry = writer.session.entry(&writer.name);
        let mut origins: Origins = entry.map(|entry| entry.origins()).unwrap_or_default();
        origins.further.extend(grant.identity().into_iter().flat_map(|it| it.origins.clone()));
        // A read that was judged by the old origins must not see these edits.
        let _changing = self.project.meanings.change(&writer.name).await;
        let manner = Manner { atomic: false, dry_run };
        Ok((self.edit_as(writer, &edits, manner, Some(origins)).await?, rest))
    }
}
