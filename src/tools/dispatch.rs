//! Which function runs each tool.

use super::context::Context;
use super::{
    call_graph, call_paths, code, code_search, diff, edits, history, imports, instructions,
    listings, memory, overviews, programs, restore, scripted, scripts, symbol_chains, uploads,
    xrefs,
};
use crate::call::Encoded;
use crate::error::{CallError, ErrorKind};
use crate::text::quoted;

pub async fn dispatch(cx: &Context) -> Result<Encoded, CallError> {
    if let Some(declared) = &cx.permit.declared().scripted {
        return cx.reply(scripted::run(cx, declared).await);
    }
    match cx.permit.tool() {
        "analyze_binaries" => cx.reply(imports::analyze_binaries(cx).await),
        "analyze_binary" => cx.reply(imports::analyze_binary(cx).await),
        "apply_edits" => cx.reply(edits::apply_edits(cx).await),
        "clear_code_cache" => cx.reply(code_search::clear_code_cache(cx).await),
        "decompile_function" => cx.reply(code::decompile_function(cx).await),
        "delete_program" => cx.reply(programs::delete_program(cx).await),
        "delete_upload" => cx.reply(uploads::delete_upload(cx)),
        "describe_function" => cx.reply(overviews::describe_function(cx).await),
        "diff_programs" => cx.reply(diff::diff_programs(cx).await),
        "disassemble" => cx.reply(code::disassemble(cx).await),
        "export_program" => cx.reply(programs::export_program(cx).await),
        "find_call_paths" => cx.reply(call_paths::find_call_paths(cx).await),
        "gen_callgraph" => cx.reply(call_graph::gen_callgraph(cx).await),
        "get_cfg" => cx.reply(code::get_cfg(cx).await),
        "get_function_at" => cx.reply(code::get_function_at(cx).await),
        "get_program_info" => cx.reply(programs::get_program_info(cx).await),
        "get_type" => cx.reply(listings::get_type(cx).await),
        "list_analysis_options" => cx.reply(listings::list_analysis_options(cx).await),
        "list_chat_uploads" => cx.reply(uploads::list_chat_uploads(cx)),
        "list_comments" => cx.reply(listings::list_comments(cx).await),
        "list_functions" => cx.reply(listings::list_functions(cx).await),
        "list_history" => cx.reply(history::list_history(cx).await),
        "list_memory_blocks" => cx.reply(programs::list_memory_blocks(cx).await),
        "list_programs" => cx.reply(programs::list_programs(cx).await),
        "list_strings" => cx.reply(listings::list_strings(cx).await),
        "list_symbols" => cx.reply(listings::list_symbols(cx).await),
        "list_symbols_project" => cx.reply(listings::list_symbols_project(cx).await),
        "list_types" => cx.reply(listings::list_types(cx).await),
        "list_uploads" => cx.reply(uploads::list_uploads(cx)),
        "list_xrefs_from" => cx.reply(xrefs::list_xrefs(cx, "from").await),
        "list_xrefs_to" => cx.reply(xrefs::list_xrefs(cx, "to").await),
        "read_bytes" => cx.reply(memory::read_bytes(cx).await),
        "reanalyze" => cx.reply(programs::reanalyze(cx).await),
        "rename_data" => cx.reply(edits::apply_one(cx, "rename_data").await),
        "rename_function" => cx.reply(edits::apply_one(cx, "rename_function").await),
        "rename_variable" => cx.reply(edits::apply_one(cx, "rename_variable").await),
        "resolve_symbol" => cx.reply(symbol_chains::resolve_symbol(cx).await),
        "restore" => cx.reply(restore::restore(cx).await),
        "run_ghidra_script" => cx.reply(scripts::run_ghidra_script(cx).await),
        "search_code" => cx.reply(code_search::search_code(cx).await),
        "search_code_project" => cx.reply(code_search::search_code_project(cx).await),
        "search_constants" => cx.reply(instructions::search_constants(cx).await),
        "search_instructions" => cx.reply(instructions::search_instructions(cx).await),
        "search_memory" => cx.reply(memory::search_memory(cx).await),
        "set_comment" => cx.reply(edits::apply_one(cx, "set_comment").await),
        "set_function_prototype" => cx.reply(edits::apply_one(cx, "set_prototype").await),
        "set_variable_type" => cx.reply(edits::apply_one(cx, "set_variable_type").await),
        "summarize_program" => cx.reply(overviews::summarize_program(cx).await),
        "undo" => cx.reply(restore::undo(cx).await),
        "upload_binary" => cx.reply(uploads::upload_binary(cx).await),
        other => Err(CallError::new(
            ErrorKind::Unsupported,
            format!("this server does not run {}", quoted(other)),
        )),
    }
}
