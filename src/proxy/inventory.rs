//! An upstream's programs, where its profile says how to list them.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use guard::call::Work;
use guard::catalog::program_name;
use guard::error::CallError;
use guard::resolve::{Inventory, Program};
use policy::Args;
use serde_json::Value;

use super::link::upstream_error;
use super::server::{Listed, Upstream};
use super::session::{Answer, successful, tool_call};

/// Others can change an upstream's project, and some servers import in the background.
const FRESH_FOR: Duration = Duration::from_secs(1);

#[async_trait]
impl Inventory for Upstream {
    fn knows_programs(&self) -> bool {
        self.current().profile.programs.list.is_some()
    }

    async fn programs(&self) -> Result<Vec<Program>, CallError> {
        if let Some(listed) =
            self.programs.lock().as_ref().filter(|listed| listed.at.elapsed() < FRESH_FOR)
        {
            return Ok(listed.programs.clone());
        }
        let (work, profile) = (Work::default(), self.current().profile.clone());
        let unreadable =
            || upstream_error("the upstream's list of programs is not as its profile says");
        let listing = profile.programs.list.as_ref().ok_or_else(unreadable)?;
        let params = tool_call(listing.tools.first().ok_or_else(unreadable)?, Args::new());
        let patience = self.settings.query_timeout;
        let result =
            self.link(&work).await?.request("tools/call", params, None, &work, patience).await?;

        let Answer { structured, texts } = Answer::of(successful(result, &profile)?);
        let listed = structured
            .or_else(|| serde_json::from_str(texts.first()?).ok())
            .ok_or_else(unreadable)?;
        let program = |row: &Value| {
            let suffix = profile.programs.suffix.as_ref().map(|suffix| &suffix.0);
            let origin = listing.origin.as_ref().and_then(|origin| row.pointer(origin)?.as_str());
            let name = program_name(row.pointer(&listing.name)?.as_str()?, suffix);
            Some(Program::named(name, origin.map(Into::into)))
        };
        let rows =
            listed.pointer(&listing.rows).and_then(Value::as_array).ok_or_else(unreadable)?;
        let mut programs =
            rows.iter().map(program).collect::<Option<Vec<_>>>().ok_or_else(unreadable)?;
        programs.sort_by(|a, b| a.name.cmp(&b.name));
        *self.programs.lock() = Some(Listed { at: Instant::now(), programs: programs.clone() });
        Ok(programs)
    }
}
