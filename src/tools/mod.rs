//! The tools, on our own engine.
//!
//! Ghidra does lookups, analysis, decompiling and edits. Patterns, paging, ranking, graph walks and
//! naming are done here, on tables that are kept until their program changes.

mod analyses;
pub(crate) mod args;
pub(crate) mod call_graph;
mod call_paths;
pub(crate) mod code;
pub(crate) mod code_search;
mod context;
mod edits;
mod imports;
mod instructions;
mod listings;
pub(crate) mod memory;
mod naming;
mod program;
mod programs;
mod ranking;
mod scripts;
mod symbol_chains;
mod uploads;
mod xrefs;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::watch;

use self::context::{Context, Project};
pub(crate) use self::program::failure;
use crate::call::{Reply, Work};
use crate::engine::{Entry, IfAbsent, Request, blocking};
use crate::error::{CallError, ErrorKind};
use crate::guard::{Backend, Permit};
use crate::resolve::{self, Inventory};
use crate::sandbox;
use crate::settings::Settings;
use crate::text::quoted;

/// How long calls get to clear up after themselves once their JVMs are gone.
const CLEARING_UP: Duration = Duration::from_secs(5);

pub struct Toolbox(Arc<Project>);

impl Toolbox {
    pub fn new(settings: Arc<Settings>, rules: watch::Receiver<sandbox::Rules>) -> Self {
        Self(Arc::new(Project::new(settings, rules)))
    }

    /// Starts Ghidra in the background if there is a project. Creates and locks nothing.
    pub fn warm_up(&self) {
        let resident = Arc::clone(&self.0.resident);
        tokio::spawn(async move { resident.warm_up().await });
    }
}

async fn dispatch(cx: &Context) -> Result<Reply, CallError> {
    match cx.permit.tool() {
        "analyze_binaries" => cx.reply(imports::analyze_binaries(cx).await),
        "analyze_binary" => cx.reply(imports::analyze_binary(cx).await),
        "apply_edits" => cx.reply(edits::apply_edits(cx).await),
        "clear_code_cache" => cx.reply(code_search::clear_code_cache(cx).await),
        "decompile_function" => cx.reply(code::decompile_function(cx).await),
        "delete_program" => cx.reply(programs::delete_program(cx).await),
        "delete_upload" => cx.reply(uploads::delete_upload(cx)),
        "disassemble" => cx.reply(code::disassemble(cx).await),
        "find_call_paths" => cx.reply(call_paths::find_call_paths(cx).await),
        "gen_callgraph" => cx.reply(call_graph::gen_callgraph(cx).await),
        "get_cfg" => cx.reply(code::get_cfg(cx).await),
        "get_function_at" => cx.reply(code::get_function_at(cx).await),
        "get_program_info" => cx.reply(programs::get_program_info(cx).await),
        "get_type" => cx.reply(listings::get_type(cx).await),
        "list_analysis_options" => cx.reply(listings::list_analysis_options(cx).await),
        "list_chat_uploads" => cx.reply(uploads::list_chat_uploads(cx)),
        "list_functions" => cx.reply(listings::list_functions(cx).await),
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
        "run_ghidra_script" => cx.reply(scripts::run_ghidra_script(cx).await),
        "search_code" => cx.reply(code_search::search_code(cx).await),
        "search_code_project" => cx.reply(code_search::search_code_project(cx).await),
        "search_constants" => cx.reply(instructions::search_constants(cx).await),
        "search_instructions" => cx.reply(instructions::search_instructions(cx).await),
        "search_memory" => cx.reply(memory::search_memory(cx).await),
        "set_comment" => cx.reply(edits::apply_one(cx, "set_comment").await),
        "set_function_prototype" => cx.reply(edits::apply_one(cx, "set_prototype").await),
        "set_variable_type" => cx.reply(edits::apply_one(cx, "set_variable_type").await),
        "upload_binary" => cx.reply(uploads::upload_binary(cx).await),
        other => Err(CallError::new(
            ErrorKind::Unsupported,
            format!("this server does not run {}", quoted(other)),
        )),
    }
}

#[async_trait]
impl Backend for Toolbox {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError> {
        // A call is never dropped half way, which could leave an edit made and its old answers
        // kept. It is a task of its own, and is cancelled when its caller stops waiting.
        let cancel = self.0.closing.child_token();
        let _if_dropped = cancel.clone().drop_guard();
        let own_work = Work { cancel: cancel.clone(), on_progress: work.on_progress };
        let cx = Context::new(Arc::clone(&self.0), Arc::new(permit), own_work);
        let mut task = self.0.tasks.spawn(async move { Box::pin(dispatch(&cx)).await });
        let finished = match work.cancel.run_until_cancelled(&mut task).await {
            Some(finished) => finished,
            None => {
                cancel.cancel();
                task.await
            }
        };
        finished.map_err(|error| CallError::failed("finish the call", error))?
    }

    fn state(&self) -> &'static str {
        if self.0.analyses.any_running() { "busy" } else { self.0.resident.state() }
    }

    async fn shut_down(&self) {
        self.0.closing.cancel();
        self.0.resident.shut_down().await;
        self.0.tasks.close();
        let _ = tokio::time::timeout(CLEARING_UP, self.0.tasks.wait()).await;
    }
}

#[async_trait]
impl Inventory for Toolbox {
    async fn programs(&self) -> Result<Vec<resolve::Program>, CallError> {
        let program = |entry: &Entry| resolve::Program {
            name: entry.name.clone(),
            origin: entry.origin.clone(),
        };
        Ok(self.0.resident.programs().await?.iter().map(program).collect())
    }

    fn program_name(&self, file: &Path) -> String {
        naming::program_name(file, self.0.settings.chat_uploads_dir.as_deref())
    }

    async fn bundled_script(&self, name: &str) -> Result<Option<Vec<u8>>, CallError> {
        let ghidra = self.0.resident.launcher.installation().await?.ghidra.clone();
        let name = name.to_owned();
        let failed = |error| CallError::failed("look among Ghidra's scripts", error);
        blocking(move || ghidra.bundled_script(&name).map_err(failed)).await
    }

    async fn replaces_type(&self, program: &str, edit: &Value) -> Result<bool, CallError> {
        let Project { resident, analyses, settings, .. } = &*self.0;
        analyses.refuse_if_running(program)?;
        if !resident.programs().await?.iter().any(|entry| entry.name == program) {
            return Ok(false);
        }
        let session = resident.session(IfAbsent::Fail).await?;
        let args = json!({"program": program, "edits": [edit]});
        let request =
            Request::new("replaced_types", args, &Work::default(), settings.query_timeout);
        let replaced: Vec<Option<String>> = session.jvm.ask(request).await?.value;
        Ok(replaced.iter().any(Option::is_some))
    }
}
