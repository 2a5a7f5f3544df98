//! References, calls and control flow.

pub mod call_graph;
pub mod call_paths;
pub mod cfg;
pub mod graph;
pub mod references;
mod xrefs;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![
        entry::<xrefs::ListXrefsTo>(),
        entry::<xrefs::ListXrefsFrom>(),
        entry::<call_graph::GenCallgraph>(),
        entry::<cfg::GetCfg>(),
        entry::<call_paths::FindCallPaths>(),
    ]
}
