//! `[[limit]]`: counting recent calls, files and bytes.
//!
//! The counts are files under one lock, so that of all the processes that share a home only one
//! can take the last place. The log could not do that: it is read first, and written later.

mod demand;
mod tally;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use policy::text::{quoted, visible};
use policy::{Count, Limit, Per, Rate};

pub(crate) use self::demand::Demand;
use self::demand::Output;
use self::tally::Tally;
use crate::audit::lock;
use crate::error::{CallError, ErrorKind};
use crate::store::{private_folder, remove_unused};

/// No window is as long, so a file that has not been written for this long counts nothing.
const KEPT_FOR: Duration = Duration::from_hours(24 * 7);

pub(crate) struct Limiter {
    folder: PathBuf,
}

/// The limits that one call is done with, however often it is judged, and when it was counted.
#[derive(Default)]
pub(crate) struct Tab(HashMap<String, Option<(Demand, Timestamp)>>);

impl Tab {
    /// For a call that another guard has put to these limits.
    pub(crate) fn settled(limits: Vec<String>) -> Self {
        Self(limits.into_iter().map(|key| (key, None)).collect())
    }

    pub(crate) fn limits(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }
}

/// A limit that has no room for a call.
pub(crate) struct Over {
    pub(crate) limit: Arc<Limit>,
    amount: u64,
    /// None if the call alone is too much.
    wait: Option<Duration>,
}

impl Limiter {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The limit that the call is over: one in force, or else one that is observed. The call is
    /// counted if it `goes_ahead`, in the same step, so that two cannot take the last place.
    pub(crate) fn admit(
        &self,
        mut demands: Vec<Demand>,
        tab: &mut Tab,
        goes_ahead: bool,
        now: Timestamp,
    ) -> Result<Option<Over>, CallError> {
        demands.retain(|demand| !tab.0.contains_key(&demand.key));
        let (observed, enforced): (Vec<_>, Vec<_>) =
            demands.into_iter().partition(|demand| demand.limit.is_observed);
        let mut admit = |due| self.admit_to(due, tab, goes_ahead, now).map_err(|e| self.broken(e));
        if let Some(over) = admit(enforced)? {
            return Ok(Some(over));
        }
        Ok(admit(observed).inspect_err(|error| tracing::error!("{error}")).unwrap_or_default())
    }

    fn admit_to(
        &self,
        due: Vec<Demand>,
        tab: &mut Tab,
        goes_ahead: bool,
        now: Timestamp,
    ) -> io::Result<Option<Over>> {
        if due.is_empty() {
            return Ok(None);
        }
        let _locked = self.lock()?;
        let tallies =
            due.iter().map(|demand| self.tally(demand)).collect::<io::Result<Vec<_>>>()?;
        let over = due.iter().zip(&tallies).find_map(|(Demand { limit, amount, .. }, tally)| {
            // Output of a size that is not known yet needs some room too.
            let wait = match limit.rate.most.checked_sub((*amount).max(1)) {
                Some(others) => Some(tally.wait_for(others, now)?),
                None => None,
            };
            Some(Over { limit: Arc::clone(limit), amount: *amount, wait })
        });
        // A call that one limit refuses, or would refuse, counts against none of its kind.
        if over.is_some() {
            tab.0.extend(due.into_iter().map(|demand| (demand.key, None)));
        } else if goes_ahead {
            for (demand, mut tally) in due.into_iter().zip(tallies) {
                tally.add(demand.amount, now)?;
                tab.0.insert(demand.key.clone(), Some((demand, now)));
            }
        }
        Ok(over)
    }

    /// For a call that was counted, and then did not run.
    pub(crate) fn refund(&self, tab: &mut Tab) {
        for (demand, then) in tab.0.drain().filter_map(|(_, counted)| counted) {
            self.amend(&demand, |tally| tally.take_back(demand.amount, then));
        }
    }

    /// For a call that has succeeded, with a result of this size.
    pub(crate) fn add_output(&self, tab: &Tab, result_bytes: u64, now: Timestamp) {
        for (demand, _) in tab.0.values().flatten() {
            let bytes = match &demand.output {
                None => continue,
                Some(Output::Result) => result_bytes,
                Some(Output::Files(files)) => {
                    files.iter().flat_map(fs::metadata).map(|file| file.len()).sum()
                }
            };
            self.amend(demand, |tally| tally.add(bytes, now));
        }
    }

    /// It is too late to refuse the call.
    fn amend(&self, demand: &Demand, change: impl FnOnce(&mut Tally) -> io::Result<()>) {
        if let Err(error) = self.lock().and_then(|_locked| change(&mut self.tally(demand)?)) {
            tracing::error!("{}", self.broken(error));
        }
    }

    fn tally(&self, demand: &Demand) -> io::Result<Tally> {
        let path = self.folder.join(&demand.key);
        if !path.exists() {
            remove_unused(&self.folder, KEPT_FOR)?;
        }
        Tally::open(&path, demand.limit.rate.window)
    }

    fn lock(&self) -> io::Result<File> {
        let folder = private_folder(&self.folder).and_then(|()| File::open(&self.folder))?;
        lock(&folder).map(|()| folder)
    }

    fn broken(&self, error: io::Error) -> CallError {
        let folder = quoted(self.folder.to_string_lossy());
        CallError::failed(format!("count the call for its limits in {folder}"), error)
    }
}

impl Over {
    pub(crate) fn error(&self) -> CallError {
        let Limit { name, file, line, why, rate, .. } = &*self.limit;
        let Rate { most, count, per, window } = rate;
        let such = if *count == Count::Calls { "such " } else { "" };
        let whose = if *per == Per::Team { " for the whole team" } else { "" };
        let why = why.as_ref().map(|why| format!(" {}", visible(why))).unwrap_or_default();
        let (rule, file, seconds) = (quoted(name), visible(file), window.as_secs());
        let limit = format!(
            "{rule} ({file}:{line}): at most {most} {such}{count} in {seconds} s{whose}.{why}"
        );
        let error = match self.wait.map(|wait| wait.as_secs() + 1) {
            Some(wait) => {
                let message = format!("rate limited by {limit} Try again in {wait} s.");
                CallError::new(ErrorKind::RateLimited, message).with("retry_after_s", wait)
            }
            None => {
                let amount = self.amount;
                let message = format!("over the limit {limit} This call alone has {amount}.");
                CallError::new(ErrorKind::TooLarge, message)
            }
        };
        error.with("rule", name.as_str())
    }
}
