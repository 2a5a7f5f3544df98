//! The bound on how many teams have a JVM, in all the processes that share a home.
//!
//! A seat is the lock on one of so many files, so a crash frees it. Teams that wait for one share
//! the lock on a further file, by which those that sit idle know to get up.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use guard::error::{CallError, ErrorKind};
use guard::store::private_folder;
use tokio::time::{Instant, sleep};

use crate::config::settings::Settings;

/// Long enough for an idle team to save its project, and shorter than clients wait.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(50);

pub struct Seats {
    folder: PathBuf,
    count: u64,
    /// What sits on them, in the plural.
    holders: &'static str,
}

/// A lock that lasts as long as this does.
pub struct Held(#[expect(dead_code, reason = "it is only held")] File);

impl Seats {
    /// None for the project of the callers without a team, which needs no seat.
    pub fn of(settings: &Settings) -> Option<Self> {
        let (folder, count) = (settings.home.join("seats"), settings.teams.most_engines);
        settings.team.as_ref().map(|_| Self { folder, count, holders: "teams" })
    }

    /// As many again, for the JVMs of teams' scripts.
    pub fn for_scripts(self) -> Self {
        Self { folder: self.folder.join("scripts"), holders: "scripts", ..self }
    }

    pub async fn take(&self) -> Result<Held, CallError> {
        let failed = |error| CallError::failed("count the teams that run Ghidra", error);
        let (since, mut waiting) = (Instant::now(), None);
        while since.elapsed() < PATIENCE {
            for seat in 0..self.count {
                if let Some(seat) = self.hold(&seat.to_string(), File::try_lock).map_err(failed)? {
                    return Ok(seat);
                }
            }
            if waiting.is_none() {
                waiting = self.hold("waiting", File::try_lock_shared).map_err(failed)?;
            }
            sleep(RETRY).await;
        }
        let message = format!(
            "Ghidra is at work for as many {} as the server allows (`team_engines` = {}); call \
             again later",
            self.holders, self.count
        );
        Err(CallError::new(ErrorKind::Busy, message))
    }

    /// Runs `get_up` if a team waits. One does so at a time, lest all get up for one seat.
    pub async fn make_room(&self, get_up: impl Future<Output = ()>) -> io::Result<()> {
        let Some(_turn) = self.hold("getting-up", File::try_lock)? else { return Ok(()) };
        if self.hold("waiting", File::try_lock)?.is_none() {
            get_up.await;
            sleep(4 * RETRY).await;
        }
        Ok(())
    }

    fn hold(
        &self,
        name: &str,
        try_lock: fn(&File) -> Result<(), TryLockError>,
    ) -> io::Result<Option<Held>> {
        private_folder(&self.folder)?;
        let file = File::create(self.folder.join(name))?;
        match try_lock(&file) {
            Ok(()) => Ok(Some(Held(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_team_beyond_the_bound_waits_for_an_idle_one_or_is_told_that_all_are_busy() {
        let folder = tempfile::tempdir().unwrap();
        let seats = Seats { folder: folder.path().into(), count: 2, holders: "teams" };
        let (mut first, _second) = (seats.take().await.ok(), seats.take().await.unwrap());
        assert_eq!(seats.take().await.err().unwrap().kind, ErrorKind::Busy);

        seats.make_room(async { first = None }).await.unwrap();
        assert!(first.is_some(), "no one waits");
        let (third, _) =
            tokio::join!(biased; seats.take(), seats.make_room(async { first = None }));
        assert!(third.is_ok() && first.is_none());
    }

    #[tokio::test(start_paused = true)]
    async fn scripts_have_as_many_seats_of_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let teams = Seats { folder: folder.path().into(), count: 1, holders: "teams" };
        let _resident = teams.take().await.unwrap();
        let scripts = teams.for_scripts();
        let first = scripts.take().await.unwrap();
        assert!(scripts.take().await.err().unwrap().message.contains("as many scripts"));
        drop(first);
        assert!(scripts.take().await.is_ok());
    }
}
