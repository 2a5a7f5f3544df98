//! Following data from call to call.

pub mod call_sites;
pub mod find_flows;
mod flow;
mod loading;
pub mod trace_value;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![
        entry::<call_sites::ListCallSites>(),
        entry::<trace_value::TraceValue>(),
        entry::<find_flows::FindFlows>(),
    ]
}
