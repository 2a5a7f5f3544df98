//! One function's code: as C and as instructions.

use guard::catalog::args::OneOr;
use guard::error::CallError;
use policy::text::quoted;
use serde::Deserialize;
use serde_json::{Value, json};

use super::address::Address;
use super::context::{Context, found, row};
use super::listings::function_row;
use super::lookup::Lookup;
use super::named;
use super::source::{Code, Instruction, Instructions, Source};
use crate::tools::args::count;
use crate::tools::reading::decompile::{
    Decompilation, DecompilationBatch, DecompilationResult, from_line,
};
use crate::tools::reading::disassemble::MOST_INSTRUCTIONS;

pub async fn decompile_function(cx: &Context<'_>) -> Result<Value, CallError> {
    #[derive(Deserialize)]
    struct Args {
        function: OneOr<String>,
        start_line: i64,
    }

    let Args { function, start_line } = cx.args()?;
    let program = named::program(cx).await?;
    let targets = match function {
        OneOr::One(target) => {
            return Ok(json!(decompile(cx, &*program, &target, start_line).await?));
        }
        OneOr::Many(targets) => targets,
    };
    let mut results = Vec::new();
    for target in targets {
        let empty = DecompilationResult::default();
        results.push(match row(decompile(cx, &*program, &target, start_line).await)? {
            Ok(Decompilation { name, address, signature, c, namespace, .. }) => {
                let (name, address, c) = (Some(name), Some(address), Some(c));
                DecompilationResult { target, name, address, signature, c, namespace, ..empty }
            }
            Err(CallError { kind, message, .. }) => DecompilationResult {
                target,
                error: Some(message),
                error_kind: Some(kind),
                ..empty
            },
        });
    }
    let (total, failed) = (results.len(), results.iter().filter(|row| row.c.is_none()).count());
    let (program, succeeded) = (program.name().to_owned(), total - failed);
    Ok(json!(DecompilationBatch { program, total, succeeded, failed, results }))
}

async fn decompile(
    cx: &Context<'_>,
    program: &dyn Source,
    target: &str,
    start_line: i64,
) -> Result<Decompilation, CallError> {
    let function = Lookup::for_reading(cx, program).function(target).await?;
    let Code { c, signature } = program.decompile(&function).await?;
    Ok(Decompilation {
        program: program.name().to_owned(),
        address: function.entry()?.to_string(),
        signature,
        c: from_line(&function.name, &c, start_line)?,
        name: function.name,
        namespace: function.namespace,
        lines: None,
    })
}

pub async fn get_function_at(cx: &Context<'_>) -> Result<Value, CallError> {
    #[derive(Deserialize)]
    struct Args {
        address: String,
    }

    let Args { address: text } = cx.args()?;
    let program = named::program(cx).await?;
    let address = match Address::parse(&text) {
        Some(address) => address,
        None => Lookup::for_reading(cx, &*program).place(&text).await?.address,
    };
    let function = found(program.function_around(&address).await)?;
    let function = function
        .ok_or_else(|| CallError::not_found(format!("no function holds {}", quoted(&text))))?;
    let mut detail = function_row(cx, &function);
    if let Value::Object(fields) = &mut detail {
        fields.insert("queried_address".to_owned(), json!(address));
        fields.insert("is_entry_point".to_owned(), function.entry()?.is(&address).into());
    }
    Ok(detail)
}

pub async fn disassemble(cx: &Context<'_>) -> Result<Value, CallError> {
    #[derive(Deserialize)]
    struct Args {
        target: String,
        count: i64,
        include_bytes: bool,
    }

    let Args { target, count: wanted, include_bytes } = cx.args()?;
    let program = named::program(cx).await?;
    let place = Lookup::for_reading(cx, &*program).place(&target).await?;
    let wanted = count(wanted.min(MOST_INSTRUCTIONS));
    let Instructions { listed, has_more } =
        program.instructions(&place, wanted, include_bytes).await?;
    let first = listed.first().map(|instruction| &instruction.address);
    let first = first.ok_or_else(|| {
        CallError::not_found(format!("there are no instructions at {}", quoted(&target)))
    })?;
    let line = |Instruction { address, hex, text }: &Instruction| match hex {
        Some(hex) => format!("{address:<11} {hex:<23} {text}\n"),
        None => format!("{address:<11} {text}\n"),
    };
    Ok(json!({
        "program": program.name(),
        "target": target,
        "resolved_address": place.address,
        "listing_starts_at": first,
        "skipped_bytes": first.bytes_after(&place.address),
        "scope": if place.function.is_some() { "function" } else { "address" },
        "instruction_count": listed.len(),
        "truncated": has_more,
        "listing": listed.iter().map(line).collect::<String>(),
    }))
}
