//! Functions as C.

use futures::{StreamExt, stream};
use guard::catalog::args::OneOr;
use guard::error::{CallError, ErrorKind};
use guard::{ProgramArg, Read};
use policy::text::quoted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::{Context, Program, row_result};
use crate::tools::args::{FromLine, count};
use crate::tools::tool::{OneOrBatch, Tool};

const DECOMPILING_AT_ONCE: usize = 4;

/// Returns a function as C, with all edits so far.
///
/// Given several functions, it returns a row for each, and one that fails has `error` set.
#[derive(Deserialize, JsonSchema)]
pub struct DecompileFunction {
    program: ProgramArg<Read>,
    /// A name or entry address, or a JSON array of several.
    function: OneOr<String>,
    #[serde(flatten)]
    from: FromLine,
    /// Also give each line's address.
    addresses: bool,
}

impl Tool for DecompileFunction {
    type Output = OneOrBatch<Decompilation, DecompilationBatch>;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (program, start_line) = (&cx.open(&self.program).await?, self.from.start_line);
        let addresses = self.addresses;
        let one = |target: String| async move {
            let mut code = decompile(program, &target, start_line).await?;
            if addresses {
                code.lines = Some(lines(program, &code.address, start_line).await?);
            }
            Ok::<_, CallError>(code)
        };
        let targets = match self.function {
            OneOr::One(target) => return one(target).await.map(OneOrBatch::One),
            OneOr::Many(targets) => targets,
        };
        let row = |target: String| async move {
            match one(target.clone()).await {
                Ok(Decompilation { name, address, signature, c, namespace, lines, .. }) => {
                    let (name, address, c) = (Some(name), Some(address), Some(c));
                    let row = DecompilationResult::default();
                    DecompilationResult {
                        target,
                        name,
                        address,
                        signature,
                        c,
                        namespace,
                        lines,
                        ..row
                    }
                }
                Err(error) => {
                    let (error_kind, error) = (Some(error.kind), Some(error.message));
                    DecompilationResult {
                        target,
                        error,
                        error_kind,
                        ..DecompilationResult::default()
                    }
                }
            }
        };
        let results: Vec<_> =
            stream::iter(targets).map(row).buffered(DECOMPILING_AT_ONCE).collect().await;
        cx.check_cancelled()?;
        let (total, failed) = (results.len(), results.iter().filter(|row| row.c.is_none()).count());
        let (program, succeeded) = (program.name(), total - failed);
        Ok(OneOrBatch::Batch(DecompilationBatch { program, total, succeeded, failed, results }))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Decompilation {
    pub program: String,
    pub name: String,
    pub address: String,
    pub signature: Option<String>,
    pub c: String,
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<Line>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct DecompilationBatch {
    pub program: String,
    pub total: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub results: Vec<DecompilationResult>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct DecompilationResult {
    pub target: String,
    pub name: Option<String>,
    pub address: Option<String>,
    pub signature: Option<String>,
    pub c: Option<String>,
    pub error: Option<String>,
    pub error_kind: Option<ErrorKind>,
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<Line>>,
}

pub async fn decompile(
    program: &Program,
    target: &str,
    start_line: i64,
) -> Result<Decompilation, CallError> {
    if let Some(function) = program.known_function(target).await?.filter(|it| it.has_code()) {
        let code = program.code(&function).await?;
        return Ok(Decompilation {
            program: program.name(),
            signature: Some(code.signature.clone()),
            c: from_line(&function.name, &code.c, start_line)?,
            name: function.name,
            address: function.address,
            namespace: function.namespace,
            lines: None,
        });
    }
    let ask = async {
        let answer = program
            .answer::<[DecompilationResult; 1]>("decompile", json!({"functions": [target]}))
            .await?;
        let [row] = &answer.value;
        row_result(row.error.clone(), row.error_kind)?;
        Ok(answer.map(|[row]| row))
    };
    let row = &program.cached(format!("decompile {target}"), ask).await?.value;
    let (Some(name), Some(address), Some(c)) = (&row.name, &row.address, &row.c) else {
        let message = format!("the decompiler gave no code for {}", quoted(target));
        return Err(CallError::new(ErrorKind::GhidraError, message));
    };
    Ok(Decompilation {
        program: program.name(),
        name: name.clone(),
        address: address.clone(),
        signature: row.signature.clone(),
        c: from_line(name, c, start_line)?,
        namespace: row.namespace.clone(),
        lines: None,
    })
}

/// A line of C that does something, and the instruction that does it.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Line {
    pub line: usize,
    pub address: String,
}

async fn lines(program: &Program, function: &str, start_line: i64) -> Result<Vec<Line>, CallError> {
    let lines = program.recall::<Vec<Line>>("lines", json!({"function": function})).await?;
    Ok(lines.value.iter().filter(|line| line.line >= count(start_line)).cloned().collect())
}

/// The code of the function `name`, from `start_line` on.
pub fn from_line(name: &str, c: &str, start_line: i64) -> Result<String, CallError> {
    let rest: String = c.split_inclusive('\n').skip(count(start_line).saturating_sub(1)).collect();
    if rest.is_empty() && start_line > 1 {
        let (name, lines) = (quoted(name), c.lines().count());
        let message = format!("`start_line` is {start_line}, but {name} has {lines} lines");
        return Err(CallError::bad_argument(message));
    }
    Ok(rest)
}
