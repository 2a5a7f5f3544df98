//! Where a field is used.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::tools::paging::Page;
use crate::tools::tool::Tool;

/// Lists the reads and writes of a struct's field, each with its line of C.
///
/// It starts from the variables and globals that have the struct's type, and follows pointers from
/// there into the functions that they are passed to. `access` is `read`, `write` or `address`.
#[derive(Deserialize, JsonSchema)]
pub struct ListFieldUses {
    program: ProgramArg<Read>,
    /// The struct's name or path.
    #[schemars(length(min = 1))]
    r#struct: String,
    /// Its name or offset.
    #[schemars(length(min = 1))]
    field: String,
    #[serde(flatten)]
    page: Page<100>,
}

impl Tool for ListFieldUses {
    type Output = FieldUseList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let program = cx.open(&self.program).await?;
        let args = json!({"struct": self.r#struct, "field": self.field});
        let all = &program.table::<FieldUse>("field_uses", args).await?.value;
        let uses = self.page.of(all);
        Ok(FieldUseList { program: program.name(), total: all.len(), returned: uses.len(), uses })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FieldUseList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub uses: Vec<FieldUse>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FieldUse {
    pub function: String,
    pub address: String,
    pub access: String,
    pub code: Option<String>,
}
