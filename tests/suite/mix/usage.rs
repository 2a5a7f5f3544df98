//! What the processes that live long hold, while no call runs.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::engine::processes::children;
use crate::support::process::memory;

#[derive(Debug)]
pub struct Usage {
    pub jvm: u32,
    guards_mb: u64,
    jvm_mb: u64,
    descriptors: usize,
    children: usize,
}

impl Usage {
    pub fn of(daemon: u32, status: &Value) -> Self {
        let [owner, jvm] = [&status["pid"], &status["engine"]["jvm_pid"]]
            .map(|pid| pid.as_u64().unwrap().try_into().unwrap());
        let guards = BTreeSet::from([daemon, owner]);
        let all = || guards.iter().copied().chain([jvm]);
        Self {
            jvm,
            guards_mb: guards.iter().map(|guard| memory(*guard, "VmRSS") >> 20).sum(),
            jvm_mb: memory(jvm, "VmRSS") >> 20,
            descriptors: all()
                .map(|it| fs::read_dir(format!("/proc/{it}/fd")).unwrap().count())
                .sum(),
            children: all().map(|it| children(it).len()).sum(),
        }
    }

    /// The slack is for what comes and goes with the programs that are open.
    pub fn assert_level_with(&self, early: &Self) {
        let is_level = self.guards_mb <= early.guards_mb * 5 / 4
            && self.jvm_mb <= early.jvm_mb * 5 / 4
            && self.descriptors <= early.descriptors + 30
            && self.children <= early.children + 4;
        assert!(is_level, "{early:?} has grown to {self:?}");
    }
}
