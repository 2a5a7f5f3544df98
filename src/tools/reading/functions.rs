//! Finding functions. No table is cut before paging, so `truncated` is false.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::project::tables::FunctionSummary;
use crate::tools::filter::Filter;
use crate::tools::paging::{Found, Page};
use crate::tools::tool::Tool;

/// Lists functions in address order, with name, address, size and signature.
///
/// In a stripped binary most are named `FUN_<address>`: start from strings or imports there.
#[derive(Deserialize, JsonSchema)]
pub struct ListFunctions {
    program: ProgramArg<Read>,
    /// A regex to find in the name, in any case.
    pattern: Option<String>,
    /// Plain text to find, when there is no `pattern`.
    name_contains: Option<String>,
    #[serde(flatten)]
    page: Page<200>,
    /// Also list stubs that only jump elsewhere.
    include_thunks: bool,
    /// Also list imported functions.
    include_external: bool,
}

impl Tool for ListFunctions {
    type Output = FunctionList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (filter, program) =
            (Filter::new(&self.pattern, &self.name_contains)?, cx.open(&self.program).await?);
        let matches = move |filter: &Filter, function: &FunctionSummary| {
            (self.include_thunks || !function.is_thunk)
                && (self.include_external || !function.is_external)
                && filter.matches_name(function.namespace.as_deref(), &function.name)
        };
        let Found { total, rows } =
            self.page.select(cx, program.functions().await?, filter, matches).await?;
        Ok(FunctionList {
            program: program.name(),
            total,
            returned: rows.len(),
            truncated: false,
            functions: rows,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FunctionList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub functions: Vec<FunctionSummary>,
}

/// Returns the function whose body holds an address.
///
/// Use it for an address from a crash or a search hit.
#[derive(Deserialize, JsonSchema)]
pub struct GetFunctionAt {
    program: ProgramArg<Read>,
    /// In hex, or a name.
    address: String,
}

impl Tool for GetFunctionAt {
    type Output = FunctionDetail;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        cx.open(&self.program).await?.ask("function_at", json!({"address": self.address})).await
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FunctionDetail {
    pub name: String,
    pub address: String,
    pub size: u64,
    pub signature: String,
    pub calling_convention: Option<String>,
    pub is_thunk: bool,
    pub is_external: bool,
    pub queried_address: String,
    pub is_entry_point: bool,
    pub namespace: Option<String>,
}
