//! Fetching a remote program's index, or the program itself.

use std::fs::File;
use std::sync::{Arc, Weak};

use futures::FutureExt;
use guard::call::Work;
use guard::error::{CallError, ErrorKind};
use policy::text::quoted;

use super::product::{Answers, NAMELESS, Summary, unpack_index};
use crate::config::settings::Settings;
use crate::engine::blocking;
use crate::fleet::{Fleet, Made, Outage, Standing, is_damaged};
use crate::project::parcel::Unpacking;
use crate::project::store::{RemoteProgram, RemotePrograms, Session};

const LOST: &str = "lost";

/// Whether nothing is left of a remote program but its name.
pub fn is_lost(error: &CallError) -> bool {
    error.details.contains_key(LOST)
}

pub fn fleet(settings: &Settings) -> Result<Option<Arc<Fleet>>, CallError> {
    settings.fleet.as_ref().map(Fleet::shared).transpose()
}

/// For any program. It does nothing for one that Ghidra's project holds.
#[derive(Clone)]
pub struct Remote {
    name: String,
    all: Arc<RemotePrograms>,
    session: Weak<Session>,
    settings: Arc<Settings>,
}

impl Remote {
    pub fn of(session: &Arc<Session>, name: &str, settings: &Arc<Settings>) -> Self {
        Self {
            name: name.to_owned(),
            all: Arc::clone(&session.remote),
            session: Arc::downgrade(session),
            settings: Arc::clone(settings),
        }
    }

    pub fn is_remote(&self) -> bool {
        self.all.has(&self.name)
    }

    /// Makes the worker's index the stored one, unless it is already.
    pub async fn stock(&self, work: &Work) -> Result<(), CallError> {
        if !self.is_remote() {
            return Ok(());
        }
        let (_turn, session) = (self.all.turn_to_fetch(&self.name).await, self.session()?);
        let Some(program) = self.all.get(&self.name) else { return Ok(()) };
        let revision = program.entry.revision.clone().unwrap_or_default();
        if !session.cache.is_stocked(&self.name, &revision).await {
            let index = async { Fetch::new(program, &self.settings, work).await?.index().await };
            session.cache.stock(&self.name, revision, index.boxed().await?).await;
        }
        Ok(())
    }

    /// Puts it into Ghidra's project. A cancel ends the download, but never the unpacking.
    pub async fn bring(&self, work: &Work) -> Result<(), CallError> {
        if !self.is_remote() {
            return Ok(());
        }
        let (this, session, work) = (self.clone(), self.session()?, work.clone());
        let bringing = tokio::spawn(async move {
            let _turn = this.all.turn_to_fetch(&this.name).await;
            let Some(program) = this.all.get(&this.name) else { return Ok(()) };
            Fetch::new(program, &this.settings, &work).await?.unpack(&session, false).await
        });
        bringing.await.map_err(|error| CallError::failed("fetch the program", error))?
    }

    fn session(&self) -> Result<Arc<Session>, CallError> {
        self.session.upgrade().ok_or_else(CallError::cancelled)
    }
}

/// A finished analysis, on its way to being `program`.
pub struct Fetch {
    program: RemoteProgram,
    fleet: Arc<Fleet>,
    made: Made,
    summary: Summary,
    work: Work,
}

impl Fetch {
    pub async fn new(
        program: RemoteProgram,
        settings: &Settings,
        work: &Work,
    ) -> Result<Self, CallError> {
        let name = quoted(&program.entry.name);
        let fleet = fleet(settings)?.ok_or_else(|| {
            let message = format!(
                "{name} is in the workers' object store; start the guard with `--database` and \
                 `--store`"
            );
            CallError::new(ErrorKind::Unsupported, message)
        })?;
        let made =
            match Outage::OF_A_CALL.sit_out(work, || fleet.standing(&program.analysis)).await? {
                Standing::Done(made) => made,
                Standing::Waiting { .. } | Standing::Running { .. } => {
                    let message = format!("a worker is to analyse {name} again; call again later");
                    return Err(CallError::new(ErrorKind::Busy, message));
                }
                Standing::Unknown | Standing::Withdrawn | Standing::Failed(_) => {
                    let message = format!(
                        "the workers no longer have {name}; import its file again, or delete it"
                    );
                    return Err(CallError::new(ErrorKind::Error, message).with(LOST, true));
                }
            };
        Ok(Self { summary: Summary::of(&made)?, program, fleet, made, work: work.clone() })
    }

    pub async fn unpack(&self, session: &Session, replace: bool) -> Result<(), CallError> {
        let (packed, index) = tokio::try_join!(self.object(&self.made.program), self.index())?;
        let entry = &self.program.entry;
        let (name, origins) = (entry.name.as_str(), entry.origins());
        let is_nameless = self.summary.info.name == NAMELESS;
        let id = entry.stamped_id().unwrap_or_default();
        let unpacking = Unpacking { name, id, origins: Some(&origins), replace, is_nameless };
        unpacking.run(session, packed).await.and(session.list_again().await)?;
        if let Some(revision) = session.revision(name)
            && session.cache.is_made_by(&self.summary.made_by)
        {
            session.cache.stock(name, revision, index).await;
        }
        // A reader may meanwhile have taken the remote revision for the current one.
        session.cache.forget(name);
        Ok(())
    }

    async fn index(&self) -> Result<Answers, CallError> {
        let packed = self.object(&self.made.index).await?;
        let info = self.summary.info_as(&self.program.entry);
        let failed = |error| CallError::failed("read the worker's index", error);
        blocking(move || unpack_index(packed, &info).map_err(failed)).await
    }

    /// One that is damaged is made again.
    async fn object(&self, sha256: &str) -> Result<File, CallError> {
        let (Self { fleet, work, .. }, key) = (self, &self.program.analysis);
        match Outage::OF_A_CALL.sit_out(work, || fleet.objects.get(key, sha256)).await {
            Err(error) if is_damaged(&error) => {
                tracing::warn!("{error}");
                Outage::OF_A_CALL.sit_out(work, || fleet.redo(key)).await?;
                let name = quoted(&self.program.entry.name);
                let message =
                    format!("{error}; a worker is to analyse {name} again, so call again later");
                Err(CallError::new(ErrorKind::Busy, message))
            }
            fetched => fetched,
        }
    }
}
