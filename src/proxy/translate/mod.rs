//! Our tools, answered through an upstream's.
//!
//! A [`source::Source`] is what one upstream can tell about one program. Lookups, patterns, paging
//! and the shapes of results are the same for all, and are built on that. What an upstream does not
//! tell is null with a warning, and what it cannot do is `unsupported`.

mod address;
mod arguments;
mod code;
mod context;
mod edits;
mod ghidramcp;
mod listings;
mod lookup;
mod named;
mod pyghidra;
mod source;
mod xrefs;

use guard::Permit;
use guard::call::Reply;
use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use serde_json::Value;

use self::context::{Context, Server};
use self::xrefs::Direction;
use super::Session;

/// Those of our tools that the server of this profile can answer.
pub fn offered(profile: &str) -> Option<&'static [&'static str]> {
    Server::of(profile).map(|server| match server {
        Server::Pyghidra => pyghidra::OFFERED,
        Server::GhidraMcp => ghidramcp::OFFERED,
    })
}

pub(super) async fn run(
    profile: &str,
    permit: &Permit,
    session: &Session<'_>,
) -> Result<Reply, CallError> {
    let server = Server::of(profile).ok_or_else(|| not_offered(permit))?;
    arguments::check(permit.tool(), permit.declared(), permit.args())?;
    let cx = Context::new(server, permit, session);
    let value = Box::pin(dispatch(&cx)).await?;
    Ok(Reply { value, warnings: cx.take_warnings() })
}

async fn dispatch(cx: &Context<'_>) -> Result<Value, CallError> {
    match cx.permit.tool() {
        "analyze_binaries" => pyghidra::analyze_binaries(cx).await,
        "analyze_binary" => pyghidra::analyze_binary(cx).await,
        "apply_edits" => edits::apply_edits(cx).await,
        "decompile_function" => code::decompile_function(cx).await,
        "delete_program" => pyghidra::delete_program(cx).await,
        "disassemble" => code::disassemble(cx).await,
        "gen_callgraph" => pyghidra::gen_callgraph(cx).await,
        "get_function_at" => code::get_function_at(cx).await,
        "get_program_info" => pyghidra::get_program_info(cx).await,
        "list_functions" => listings::list_functions(cx).await,
        "list_memory_blocks" => ghidramcp::list_memory_blocks(cx).await,
        "list_programs" => pyghidra::list_programs(cx).await,
        "list_strings" => listings::list_strings(cx).await,
        "list_symbols" => listings::list_symbols(cx).await,
        "list_symbols_project" => listings::list_symbols_project(cx).await,
        "list_xrefs_from" => xrefs::list_xrefs(cx, Direction::From).await,
        "list_xrefs_to" => xrefs::list_xrefs(cx, Direction::To).await,
        "read_bytes" => pyghidra::read_bytes(cx).await,
        "rename_data" => edits::apply_one(cx, "rename_data").await,
        "rename_function" => edits::apply_one(cx, "rename_function").await,
        "rename_variable" => edits::apply_one(cx, "rename_variable").await,
        "search_code" => pyghidra::search_code(cx).await,
        "search_code_project" => pyghidra::search_code_project(cx).await,
        "set_comment" => edits::apply_one(cx, "set_comment").await,
        "set_function_prototype" => edits::apply_one(cx, "set_prototype").await,
        "set_variable_type" => edits::apply_one(cx, "set_variable_type").await,
        _ => Err(not_offered(cx.permit)),
    }
}

fn not_offered(permit: &Permit) -> CallError {
    CallError::new(
        ErrorKind::Unsupported,
        format!("this upstream cannot answer {}", quoted(permit.tool())),
    )
}
