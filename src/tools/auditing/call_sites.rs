//! The calls of a function, with their arguments.

use std::collections::BTreeSet;

use guard::catalog::args::OneOr;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, json};

use super::flow::plain_name;
use crate::project::Context;
use crate::tools::paging::Page;
use crate::tools::tool::Tool;

/// Lists each call of a function or import, with its line of C and its arguments.
///
/// `function` may be a JSON array of several. A name from libc includes its variants, so `memcpy`
/// finds the calls of `__memcpy_chk` too.
#[derive(Deserialize, JsonSchema)]
pub struct ListCallSites {
    program: ProgramArg<Read>,
    function: OneOr<String>,
    #[serde(flatten)]
    page: Page<50>,
}

#[derive(JsonSchema, Serialize)]
pub struct CallSites {
    program: String,
    total: usize,
    returned: usize,
    sites: Vec<CallSite>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
pub struct CallSite {
    caller: String,
    address: String,
    callee: String,
    code: String,
    arguments: Vec<CallArgument>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
pub struct CallArgument {
    text: String,
    /// Null unless it is constant.
    value: Option<Number>,
    /// The constant text that it points to, if any.
    string: Option<String>,
}

impl Tool for ListCallSites {
    type Output = CallSites;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let program = cx.open(&self.program).await?;
        let known = program.functions().await?;
        let mut functions = BTreeSet::new();
        for given in self.function.as_slice() {
            let names = known.value.iter().map(|function| &function.label);
            let variants = Vec::from_iter(names.filter(|name| plain_name(name) == given));
            functions.extend(if variants.is_empty() { vec![given] } else { variants });
        }
        let args = json!({"functions": functions});
        let all = program.table::<CallSite>("call_sites", args).await?;
        let sites = self.page.of(&all.value);
        Ok(CallSites {
            program: program.name(),
            total: all.value.len(),
            returned: sites.len(),
            sites,
        })
    }
}
