//! Code as a surface: `run_code` takes calls from an interpreter, and hands each to the [`Service`]
//! as any other surface does.

mod run;

use std::sync::Arc;

use async_trait::async_trait;
use guard::approval::Asker;
use guard::call::{Reply, Work};
use guard::catalog::Role;
use guard::error::CallError;
use guard::resolve::{Inventory, Program};
use guard::{Backend, Permit};
use serde_json::json;

use super::Service;
use crate::tools::code::DescribeTools;

/// What answers one call of `run_code` or `describe_tools`.
pub(super) struct CodeTools {
    pub(super) service: Arc<Service>,
    /// The caller's, which gets the questions about inner calls too.
    pub(super) asker: Arc<dyn Asker>,
}

#[async_trait]
impl Backend for CodeTools {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError> {
        if permit.declared().has_role(Role::Python) {
            return run::run(&self.service, &self.asker, &permit, work).await;
        }
        let offered = self.service.tools(&permit.caller().who).await?;
        let value = json!(permit.parse::<DescribeTools>()?.among(&offered)?);
        Ok(Reply { value, warnings: Vec::new() })
    }

    async fn shut_down(&self) {}
}

#[async_trait]
impl Inventory for CodeTools {
    fn knows_programs(&self) -> bool {
        false
    }

    async fn programs(&self) -> Result<Vec<Program>, CallError> {
        Ok(Vec::new())
    }
}
