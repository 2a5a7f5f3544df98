//! The two tools, as the guard knows them.

use std::sync::{Arc, LazyLock};

use guard::catalog::Tool;

use super::describe::{DescribeTools, Descriptions};
use super::run::{CodeResult, RunCode};
use crate::tools::tool::declared;

pub fn tools() -> &'static [Arc<Tool>; 2] {
    static TOOLS: LazyLock<[Arc<Tool>; 2]> = LazyLock::new(|| {
        [declared::<RunCode, CodeResult>(), declared::<DescribeTools, Descriptions>()].map(Arc::new)
    });
    &TOOLS
}

pub fn tool(name: &str) -> Option<&'static Arc<Tool>> {
    tools().iter().find(|tool| tool.name == name)
}

/// Not another server's tool of the same name.
pub fn includes(tool: &Arc<Tool>) -> bool {
    tools().iter().any(|ours| Arc::ptr_eq(ours, tool))
}
