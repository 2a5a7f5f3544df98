//! C++ classes.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::tools::filter::Filter;
use crate::tools::paging::{Found, Page};
use crate::tools::tool::Tool;

/// Lists C++ classes with their bases and virtual methods, also in a stripped program.
///
/// It reads the run-time type information of GCC, Clang and MSVC. `list_xrefs_to` on a method shows
/// the virtual calls that may reach it, as `POSSIBLE_CALL`.
#[derive(Deserialize, JsonSchema)]
pub struct ListClasses {
    program: ProgramArg<Read>,
    /// A regex to find in the name, in any case.
    pattern: Option<String>,
    #[serde(flatten)]
    page: Page<50>,
}

impl Tool for ListClasses {
    type Output = ClassList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (filter, program) = (Filter::new(&self.pattern, &None)?, cx.open(&self.program).await?);
        let classes = program.table::<Class>("classes", json!({})).await?;
        if classes.value.is_empty() {
            let why = "it is not C++, has no virtual functions, or was built without RTTI";
            cx.warn("no_rtti", format!("the program has no run-time type information: {why}"));
        }
        let matches = |filter: &Filter, class: &Class| filter.matches(&class.name);
        let Found { total, rows } = self.page.select(cx, classes, filter, matches).await?;
        Ok(ClassList { program: program.name(), total, returned: rows.len(), classes: rows })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ClassList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub classes: Vec<Class>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Class {
    pub name: String,
    /// The direct ones, the virtual among them.
    pub bases: Vec<String>,
    pub virtual_bases: Vec<String>,
    /// The address of its first slot. None if the compiler has left it out.
    pub vtable: Option<String>,
    pub methods: Vec<Method>,
    pub other_vtables: Vec<OtherVtable>,
}

/// The vtable of a base that does not start the object.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct OtherVtable {
    pub offset: i64,
    pub vtable: String,
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Method {
    pub slot: usize,
    /// None where analysis has made no function.
    pub name: Option<String>,
    pub address: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_pure: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct VirtualCall {
    pub address: String,
    pub slot: usize,
    /// False if nothing is known of the object, so that every vtable with that slot counts.
    pub is_narrowed: bool,
    pub target_count: usize,
    /// The first few. `list_xrefs_from` has all.
    pub possible_targets: Vec<PossibleTarget>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct PossibleTarget {
    pub name: Option<String>,
    pub address: String,
}
