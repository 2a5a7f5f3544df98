//! Running permitted calls on the project.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use guard::call::{Encoded, Reply, Work};
use guard::catalog::Tool;
use guard::error::{CallError, ErrorKind};
use guard::resolve::{Identity, Input, Inventory, Placement, Rehearsal};
use guard::{Backend, Permit, resolve};
use policy::text::quoted;
use serde_json::json;

use super::context::{Context, Terms};
use super::history::{Ledger, own_types};
use super::label;
use super::naming::Content;
use super::reader::Reader;
use super::shared::Project;
use super::store::{Entry, IfAbsent};
use super::task::Task;
use super::{containers, crashes, naming, ops, scripted};
use crate::engine::{Request, blocking};

pub type Runner = for<'a> fn(&'a Context) -> BoxFuture<'a, Result<Encoded, CallError>>;

/// Tools, each with what runs it.
pub struct Toolset {
    pub declared: Vec<Arc<Tool>>,
    pub runners: Vec<Runner>,
}

/// A project, as one of its users works on it.
pub struct Toolbox {
    pub project: Arc<Project>,
    pub tools: &'static Toolset,
    pub terms: Terms,
}

impl Toolset {
    async fn run(&self, cx: &Context) -> Result<Encoded, CallError> {
        if let Some(declared) = &cx.permit.declared().scripted {
            return cx.reply(Box::pin(scripted::run(cx, declared)).await?);
        }
        let name = cx.permit.tool();
        let found = self.declared.iter().zip(&self.runners).find(|(tool, _)| tool.name == name);
        let Some((_, run)) = found else {
            let message = format!("this server does not run {}", quoted(name));
            return Err(CallError::new(ErrorKind::Unsupported, message));
        };
        let result = run(cx).await;
        // An error could tell of the other program too.
        cx.reading.lock().iter().try_for_each(|then| cx.project.meanings.confirm(then))?;
        result
    }
}

#[async_trait]
impl Backend for Toolbox {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError> {
        self.run_encoded(permit, work).await?.decode()
    }

    async fn run_encoded(&self, permit: Permit, work: Work) -> Result<Encoded, CallError> {
        // A call is never dropped half way, which could leave an edit made and its old answers
        // kept. It is a task of its own, and is cancelled when its caller stops waiting.
        self.project.crashes.refuse_if_deadly(&permit)?;
        let cancel = self.project.closing.child_token();
        let _if_dropped = cancel.clone().drop_guard();
        let own_work = Work { cancel: cancel.clone(), on_progress: work.on_progress };
        let cx =
            Context::new(Arc::clone(&self.project), self.terms.clone(), Arc::new(permit), own_work);
        let tools = self.tools;
        let mut task = self.project.tasks.spawn(async move {
            let _listed = cx
                .project
                .activity
                .list(Task::of(&cx.permit, cx.terms.attached), cx.work.cancel.clone());
            let result = tools.run(&cx).await;
            cx.project.crashes.note(|| crashes::identity(&cx.permit), &result);
            result
        });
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
        self.project.state()
    }

    async fn shut_down(&self) {
        self.project.shut_down().await;
    }
}

#[async_trait]
impl Inventory for Toolbox {
    async fn programs(&self) -> Result<Vec<resolve::Program>, CallError> {
        Ok(self.project.resident.programs().await?.iter().map(Entry::judged).collect())
    }

    async fn history(&self, name: &str) -> Result<Option<Identity>, CallError> {
        label::history_named(&self.project.resident.folder, name, &self.programs().await?)
    }

    fn place(
        &self,
        name: &str,
        is_chosen: bool,
        file: &Input,
        programs: &[resolve::Program],
    ) -> Placement {
        naming::place(name, is_chosen, Content::of(file), programs)
    }

    fn program_name(&self, file: &Path) -> String {
        naming::program_name(file, self.terms.settings.chat_uploads_dir.as_deref())
    }

    fn member(&self, container: &File, name: &str) -> Result<Option<File>, CallError> {
        containers::member(container, name)
    }

    async fn bundled_script(&self, name: &str) -> Result<Option<Vec<u8>>, CallError> {
        let ghidra = self.project.resident.launcher.installation().await?.ghidra.clone();
        let name = name.to_owned();
        let failed = |error| CallError::failed("look among Ghidra's scripts", error);
        blocking(move || ghidra.bundled_script(&name).map_err(failed)).await
    }

    async fn replaces_types(&self, rehearsal: &Rehearsal) -> Result<Vec<bool>, CallError> {
        let Rehearsal { program, caller, edits } = rehearsal;
        let (Project { resident, analyses, .. }, settings) = (&*self.project, &self.terms.settings);
        analyses.refuse_if_running(program)?;
        let programs = self.programs().await?;
        let Some(found) = programs.iter().find(|found| found.name == *program) else {
            return Ok(vec![false; edits.len()]);
        };
        let session = resident.session(IfAbsent::Fail).await?;
        let jvm = Reader::for_call(&session, program, &Work::default(), settings).jvm().await?;
        let request = |op: &str, args| {
            Request::new(
                op,
                ops::on_program(program, args),
                &Work::default(),
                settings.query_timeout,
            )
        };
        let revision = jvm.ask(request("revision", json!({}))).await?.value;
        let ledger = Ledger::new(resident.folder.history(&found.identity.id));
        let args = json!({"edits": edits, "own_types": own_types(ledger, caller, revision).await?});
        let request = request(&ops::reading("replaced_types"), args);
        let replaced: Vec<Option<String>> = jvm.ask(request).await?.value;
        Ok(replaced.iter().map(Option::is_some).collect())
    }
}
