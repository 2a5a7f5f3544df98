//! Handing a call to the guard, with the server that is to answer it.

use std::sync::Arc;

use guard::call::Call;
use guard::catalog::Tool;
use guard::error::CallError;
use guard::output::Finished;
use guard::{Backend, Visit};

use super::code::CodeTools;
use super::service::Service;
use crate::tools::code;

impl Service {
    /// See [`guard::Guard::call`].
    pub async fn call(
        self: &Arc<Self>,
        tool: &Arc<Tool>,
        call: Call,
        visit: Visit,
    ) -> Result<Finished, CallError> {
        let backend: Arc<dyn Backend> = match code::includes(tool) {
            true => Arc::new(CodeTools { service: Arc::clone(self), asker: visit.asker.clone() }),
            false => self.backend(tool)?,
        };
        self.guard.call(&backend, tool, call, visit).await
    }
}
