//! One function's code: as C, as instructions, as blocks.

use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;

use super::args::{OneOr, count};
use super::context::Context;
use super::program::{Program, row_result};
use crate::catalog::models::{
    CfgBatch, Decompilation, DecompilationBatch, DecompilationResult, Disassembly, FunctionCfg,
    FunctionDetail,
};
use crate::error::{CallError, ErrorKind};
use crate::text::quoted;

const DECOMPILING_AT_ONCE: usize = 4;
pub const MOST_INSTRUCTIONS: i64 = 200;

pub async fn decompile_function(
    cx: &Context,
) -> Result<OneOr<Decompilation, DecompilationBatch>, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        function: OneOr<String>,
        #[serde(default)]
        start_line: i64,
    }

    let Args { program, function, start_line } = cx.args()?;
    let program = &cx.program(&program).await?;
    let targets = match function {
        OneOr::One(target) => return decompile(program, &target, start_line).await.map(OneOr::One),
        OneOr::Many(targets) => targets,
    };
    let row = |target: String| async move {
        match decompile(program, &target, start_line).await {
            Ok(Decompilation { name, address, signature, c, namespace, .. }) => {
                let (name, address, c) = (Some(name), Some(address), Some(c));
                let row = DecompilationResult::default();
                DecompilationResult { target, name, address, signature, c, namespace, ..row }
            }
            Err(error) => {
                let (error_kind, error) = (Some(error.kind), Some(error.message));
                DecompilationResult { target, error, error_kind, ..DecompilationResult::default() }
            }
        }
    };
    let results: Vec<_> =
        stream::iter(targets).map(row).buffered(DECOMPILING_AT_ONCE).collect().await;
    if cx.work.cancel.is_cancelled() {
        return Err(CallError::cancelled());
    }
    let (total, failed) = (results.len(), results.iter().filter(|row| row.c.is_none()).count());
    let (program, succeeded) = (program.name.clone(), total - failed);
    Ok(OneOr::Many(DecompilationBatch { program, total, succeeded, failed, results }))
}

pub(super) async fn decompile(
    program: &Program,
    target: &str,
    start_line: i64,
) -> Result<Decompilation, CallError> {
    let ask = async {
        let request = program.request("decompile", json!({"functions": [target]}));
        let answer = program.session.jvm.ask::<[DecompilationResult; 1]>(request).await?;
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
        program: program.name.clone(),
        name: name.clone(),
        address: address.clone(),
        signature: row.signature.clone(),
        c: from_line(name, c, start_line)?,
        namespace: row.namespace.clone(),
    })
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

pub async fn disassemble(cx: &Context) -> Result<Disassembly, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        target: String,
        count: i64,
        include_bytes: bool,
    }

    let Args { program, target, count, include_bytes } = cx.args()?;
    let count = count.min(MOST_INSTRUCTIONS);
    let args = json!({"target": target, "count": count, "include_bytes": include_bytes});
    cx.program(&program).await?.ask("disassemble", args).await
}

pub async fn get_function_at(cx: &Context) -> Result<FunctionDetail, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        address: String,
    }

    let Args { program, address } = cx.args()?;
    cx.program(&program).await?.ask("function_at", json!({"address": address})).await
}

pub async fn get_cfg(cx: &Context) -> Result<CfgBatch, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        function: OneOr<String>,
    }

    let Args { program, function } = cx.args()?;
    let args = json!({"functions": function.as_slice()});
    let results: Vec<FunctionCfg> = cx.program(&program).await?.ask("cfg", args).await?;
    let (total, succeeded) = (results.len(), results.iter().filter(|row| row.ok).count());
    Ok(CfgBatch { program, total, succeeded, failed: total - succeeded, results })
}
