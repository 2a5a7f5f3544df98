//! The inner calls of a run of code, summed up.

use std::collections::BTreeMap;
use std::fmt;

use guard::audit::DecisionEvent;
use policy::Effect;

/// Whether the call is one of `run_code`.
pub fn is_run(decision: &DecisionEvent) -> bool {
    decision.acts.iter().any(|judged| judged.act.effect == Effect::Compute)
        && decision.args.contains_key("code")
}

#[derive(Default)]
pub struct InnerCalls {
    by_tool: BTreeMap<String, u64>,
    pub failed: u64,
}

impl InnerCalls {
    pub fn count(&mut self, tool: &str) {
        *self.by_tool.entry(tool.to_owned()).or_default() += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.by_tool.is_empty()
    }
}

impl fmt::Display for InnerCalls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = self.by_tool.iter().map(|(tool, count)| format!("{count} {tool}"));
        f.write_str(&tools.collect::<Vec<_>>().join(", "))?;
        if self.failed > 0 { write!(f, " ({} failed)", self.failed) } else { Ok(()) }
    }
}
