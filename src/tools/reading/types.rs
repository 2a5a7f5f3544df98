//! Data types.

use guard::catalog::args::OneOr;
use guard::error::{CallError, ErrorKind};
use guard::{ProgramArg, Read};
use policy::text::given;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::tools::filter::Filter;
use crate::tools::paging::{Found, Page};
use crate::tools::tool::Tool;

const KINDS: [&str; 9] =
    ["struct", "union", "enum", "typedef", "pointer", "array", "function", "builtin", "other"];

/// Lists the data types that a program knows, by path. Look here before defining one.
#[derive(Deserialize, JsonSchema)]
pub struct ListTypes {
    program: ProgramArg<Read>,
    /// A regex to find in the path, in any case.
    pattern: Option<String>,
    /// Only categories that start with this.
    category: Option<String>,
    /// Only this kind.
    #[schemars(extend("enum" = KINDS, "x-literal" = true))]
    kind: Option<String>,
    #[serde(flatten)]
    page: Page<200>,
}

impl Tool for ListTypes {
    type Output = TypeList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (filter, program) = (Filter::new(&self.pattern, &None)?, cx.open(&self.program).await?);
        let table = program.table("types", json!({})).await?;
        let matches = move |filter: &Filter, found: &TypeSummary| {
            given(&self.kind).is_none_or(|kind| found.kind == kind)
                && given(&self.category).is_none_or(|start| found.category.starts_with(start))
                && filter.matches(&found.path)
        };
        let Found { total, rows } = self.page.select(cx, table, filter, matches).await?;
        Ok(TypeList {
            program: program.name(),
            total,
            returned: rows.len(),
            truncated: false,
            types: rows,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub types: Vec<TypeSummary>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeSummary {
    pub name: String,
    pub path: String,
    pub kind: String,
    pub size: i64,
    pub category: String,
}

/// Returns types in full: a struct's fields with offsets, an enum's members, a typedef's base.
#[derive(Deserialize, JsonSchema)]
pub struct GetType {
    program: ProgramArg<Read>,
    /// A name or path, or a JSON array of several.
    name: OneOr<String>,
}

impl Tool for GetType {
    type Output = TypeInfoBatch;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let program = cx.open(&self.program).await?;
        let results: Vec<TypeLookup> =
            program.ask("type", json!({"names": self.name.as_slice()})).await?;
        let (total, succeeded) = (results.len(), results.iter().filter(|row| row.ok).count());
        Ok(TypeInfoBatch {
            program: program.name(),
            total,
            succeeded,
            failed: total - succeeded,
            results,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeInfoBatch {
    pub program: String,
    pub total: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub results: Vec<TypeLookup>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeLookup {
    pub target: String,
    pub ok: bool,
    pub r#type: Option<TypeDetail>,
    pub error: Option<String>,
    pub error_kind: Option<ErrorKind>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeDetail {
    pub name: String,
    pub path: String,
    pub kind: String,
    pub size: i64,
    pub category: String,
    pub description: Option<String>,
    pub packed: Option<bool>,
    pub fields: Option<Vec<TypeField>>,
    pub members: Option<Vec<EnumMember>>,
    pub base_type: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeField {
    pub offset: usize,
    pub size: i64,
    pub r#type: String,
    pub name: Option<String>,
    pub comment: Option<String>,
    pub bitfield: bool,
    pub bit_offset: Option<u32>,
    pub bit_size: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct EnumMember {
    pub name: String,
    pub value: i64,
}
