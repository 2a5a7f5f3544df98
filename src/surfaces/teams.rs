//! A [`Service`] for each team that calls a server. They share the log and the queue of questions,
//! and nothing else that a caller could see.

use std::sync::Arc;

use guard::error::{CallError, ErrorKind};
use policy::text::quoted;

use super::service::{Options, Service};
use crate::config::settings::Settings;
use crate::project::sharing;

/// Each holds a socket and a compiled policy until the server ends.
const MOST_TEAMS: usize = 250;

impl Service {
    /// This one for a caller without a team. A team's is started by its first request.
    pub(super) async fn of_team(
        self: &Arc<Self>,
        team: Option<&str>,
    ) -> Result<Arc<Self>, CallError> {
        let Some(team) = team else { return Ok(Arc::clone(self)) };
        let slot = {
            let mut teams = self.teams.lock();
            if teams.len() >= MOST_TEAMS && !teams.contains_key(team) {
                let message = format!("one server takes at most {MOST_TEAMS} teams");
                return Err(CallError::new(ErrorKind::TooLarge, message));
            }
            Arc::clone(teams.entry(team.to_owned()).or_default())
        };
        slot.get_or_try_init(|| self.start_team(team)).await.cloned()
    }

    async fn start_team(&self, team: &str) -> Result<Arc<Self>, CallError> {
        if self.settings.engine == Some(false) {
            return Err(CallError::denied(
                "denied: this server only stands in front of others, where teams cannot be kept \
                 apart; use a token without a team",
            ));
        }
        // The reason may quote the policy, or name another team's folder.
        let failed = |why: &dyn std::fmt::Display| {
            tracing::error!("the team {} cannot be served: {why}", quoted(team));
            CallError::failed("set up your team's project", "the server's stderr says why")
        };
        // What is left of the policy's files may be looser than what is in force.
        if self.guard.is_behind().await {
            return Err(failed(&"a change to the policy has been refused"));
        }
        let settings = self.settings.of_team(team).map_err(CallError::denied)?;
        // Another server has one project for all its callers.
        let settings = Settings { upstreams: Vec::new(), ..settings };
        let claim = sharing::take_over(&settings).await.map_err(|error| failed(&error))?;
        let options = Options { claim, ..self.options() };
        let log = Arc::clone(&self.guard.log);
        Self::writing_to(log, Arc::new(settings), options).map_err(|fault| failed(&fault))
    }
}
