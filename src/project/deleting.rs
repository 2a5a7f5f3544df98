//! Removing a program.

use guard::error::CallError;
use guard::{Delete, ProgramArg};
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::recording::{NO_SNAPSHOT, Recording};
use super::remote::is_lost;
use super::writer::Writer;

#[derive(Deserialize)]
pub struct Deleted {
    /// The project's files, which need not all be programs.
    pub remaining: usize,
}

impl Context {
    /// Says whether the project went too, as it held nothing else.
    pub async fn delete(&self, program: &ProgramArg<Delete>) -> Result<bool, CallError> {
        let writer = Writer::of(self, &self.grant(program)?).await?;
        let recording = match Recording::of_whole(&writer, "delete").await {
            Err(error) if is_lost(&error) => {
                writer.session.disown(program.name()).await?;
                writer.session.cache.clear(program.name()).await;
                self.warn(
                    NO_SNAPSHOT,
                    "the workers had lost the program, so this cannot be undone",
                );
                return Ok(false);
            }
            recording => recording?,
        };
        let deleted = writer.change("delete", json!({})).await;
        let session = writer.session.clone();
        let listed = session.list_after_a_save().await;
        let Deleted { remaining } = recording.attempt(deleted).await?;
        recording.attempt(listed).await?;
        recording.finish_whole("deleted the program".into()).await?;
        self.project.resident.folder.drop_foreign_cache(program.name());
        session.cache.clear(program.name()).await;
        drop(writer);
        Ok(remaining == 0 && self.project.resident.remove_project(session).await?)
    }
}
