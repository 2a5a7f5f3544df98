//! All that is worked out once for a program, before any source is followed.

use guard::error::CallError;

use super::accesses::Accesses;
use super::instances::Instances;
use super::linking::Linker;
use super::pointers::Pointers;
use crate::project::Budget;
use crate::tools::auditing::flow::function::Site;
use crate::tools::auditing::flow::graph::Graph;

pub struct Memory<'a> {
    pub(super) instances: Instances<'a>,
    pub(super) pointers: Pointers,
    pub(super) accesses: Accesses<'a>,
}

impl<'a> Memory<'a> {
    /// None if the program is too large. Only the calls that are watched have arrivals.
    pub fn new(
        graph: &'a Graph,
        is_watched: &dyn Fn(&Site) -> bool,
        budget: &Budget,
    ) -> Result<Option<Self>, CallError> {
        let Some(instances) = Instances::planned(graph, budget)? else { return Ok(None) };
        let (instances, pointers) = Linker::new(instances).run(budget)?;
        let accesses = Accesses::new(&instances, &pointers, is_watched, budget)?;
        Ok(Some(Self { instances, pointers, accesses }))
    }
}
