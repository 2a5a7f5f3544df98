//! Looking for one function in many programs.

use std::sync::Arc;

use guard::catalog::args::ProgramsArg;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use policy::EVERY_PROGRAM;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builds::{Build, Place, hundredths};
use super::matcher::{Fingerprint, Likeness};
use crate::project::{Context, Program, ProgramFailure, Searched, Sought, Traits};
use crate::tools::paging::Page;
use crate::tools::tool::Tool;

/// Unrelated functions have about this much in common.
const LEAST_SIMILARITY: f64 = 0.2;

/// Finds the functions of all programs whose code is most like this one's.
///
/// `similarity` is 1 for the same code. Below 0.2 a function is left out.
#[derive(Deserialize, JsonSchema)]
pub struct FindSimilarFunctions {
    program: ProgramArg<Read>,
    function: String,
    /// Omit for every program.
    programs: Option<ProgramsArg>,
    #[serde(flatten)]
    page: Page<10>,
}

impl Tool for FindSimilarFunctions {
    type Output = SimilarFunctions;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let home = cx.open(&self.program).await?;
        let build = Build::of(&home).await?;
        let sought = Arc::new(build.find(&home, &self.function).await?.clone());
        let named = self.programs.as_ref().map_or(&[][..], |programs| programs.0.as_slice());
        let is_home_searched =
            named.contains(&home.name()) || named.iter().all(|name| name == EVERY_PROGRAM);
        let search = |program: Program| {
            let (sought, is_home) = (Arc::clone(&sought), program.name() == self.program.name());
            async move {
                match is_home && !is_home_searched {
                    true => Ok(Vec::new()),
                    false => similar_in(cx, &program, sought, is_home).await,
                }
            }
        };
        let Fingerprint { shapes, constants, strings, imports, .. } = Fingerprint::clone(&sought);
        let like = Sought::Like(Traits { shapes, constants, strings, imports });
        let Searched { answers, failures, ruled_out } =
            cx.each_program(false, like, search).await?;
        if !ruled_out.is_empty() {
            let (left, most) = (ruled_out.len(), Sought::MOST_ALIKE);
            let message = format!(
                "{left} programs were left out as the least likely; name up to {most} in `programs` \
                 to search each of them"
            );
            cx.warn("search_incomplete", message);
        }
        let mut found = Vec::from_iter(answers.into_iter().flatten());
        found.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
        let mut matches = self.page.of(&found);
        matches.iter_mut().for_each(|it| it.similarity = hundredths(it.similarity));
        Ok(SimilarFunctions { total: found.len(), returned: matches.len(), matches, failures })
    }
}

async fn similar_in(
    cx: &Context,
    program: &Program,
    sought: Arc<Fingerprint>,
    is_home: bool,
) -> Result<Vec<SimilarFunction>, CallError> {
    let (build, program) = (Build::of(program).await?, program.name());
    let search = cx.compute(move |budget| {
        let (likeness, mut found) = (Likeness::new([&*sought], build.prints()), Vec::new());
        for (number, print) in build.prints().iter().enumerate() {
            budget.check()?;
            let is_itself = is_home && print.address == sought.address;
            let most = if print.code == sought.code { 1.0 } else { Likeness::MOST_IF_CHANGED };
            let similarity = likeness.between(0, number).min(most);
            if similarity >= LEAST_SIMILARITY && !is_itself && !print.is_thunk {
                let (Place { name, address }, program) = (build.place(print), program.clone());
                found.push(SimilarFunction { program, name, address, similarity });
            }
        }
        Ok(found)
    });
    search.await
}

#[derive(JsonSchema, Serialize)]
pub struct SimilarFunctions {
    pub total: usize,
    pub returned: usize,
    pub matches: Vec<SimilarFunction>,
    pub failures: Vec<ProgramFailure>,
}

#[derive(Clone, JsonSchema, Serialize)]
pub struct SimilarFunction {
    pub program: String,
    pub name: String,
    pub address: String,
    pub similarity: f64,
}
