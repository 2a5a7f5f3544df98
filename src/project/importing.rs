//! Importing one file.

use std::path::PathBuf;
use std::sync::Arc;

use guard::catalog::Empty;
use guard::error::CallError;
use guard::resolve::Placement;
use guard::{Delete, Grant, Import};
use policy::text::{given, quoted};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::analyses::{AnalysisResult, Options};
use super::analysing::{Patience, Waiting, analysis_request};
use super::context::Context;
use super::naming::Content;
use super::ordering::Order;
use super::parcel::Parcel;
use super::program::Program;
use super::remote::{Fetch, Summary};
use super::source::Source;
use super::store::{Entry, IfAbsent, Origins, RemoteProgram, Session};
use super::tables::ProgramInfo;
use super::{crashes, identity, label, ops};
use crate::engine::{Answer, Jvm, Lent, Request, Scratch, blocking};
use crate::fleet::Haste;

/// How files are loaded and analysed.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Loading {
    /// For raw images: a language id such as `ARM:LE:32:Cortex`.
    processor: Option<String>,
    /// A compiler spec id such as `gcc`. Needs `processor`.
    cspec: Option<String>,
    /// For raw images and ELF files: where to load, in hex.
    base_address: Option<String>,
    /// The most cores to analyse with.
    #[schemars(extend("x-empty" = Empty::ZeroToo))]
    max_cpu: Option<i64>,
    #[serde(flatten)]
    pub patience: Patience,
    #[serde(skip)]
    pub analyzer_options: Options,
}

impl Loading {
    /// The arguments of the op `import` that bear on its result.
    fn options(&self) -> Value {
        json!({
            "processor": given(&self.processor),
            "cspec": given(&self.cspec),
            "base_address": given(&self.base_address),
            "analyzer_options": self.analyzer_options,
        })
    }
}

pub struct Importing {
    source: Source,
    how: Loading,
    grant: Grant<Import>,
    is_forced: bool,
    replaces: bool,
    /// If a worker is to analyse it.
    order: Option<Order>,
}

impl Importing {
    pub async fn plan(
        cx: &Context,
        source: Source,
        how: Loading,
        force: bool,
        haste: Haste,
    ) -> Result<Self, CallError> {
        let placement = source.open(cx)?.0.placement.as_ref();
        let placement =
            placement.ok_or_else(|| CallError::denied("denied: this call imports no program"))?;
        let name = placement.name();
        if let Placement::Taken(_) = placement {
            let message =
                format!("the name {} belongs to other bytes; give another `name`", quoted(name));
            return Err(CallError::bad_argument(message));
        }
        let is_forced = force && matches!(placement, Placement::New(_));
        let replaces = is_forced && cx.permit.grant::<Delete>(name).is_ok();
        let grant = cx.permit.grant(name)?;
        let order = Order::of(cx, source, how.options(), haste).await?;
        Ok(Self { source, how, grant, is_forced, replaces, order })
    }

    /// That a program has the file is no reason not to, if the workers may have lost that program.
    pub async fn queue(&self, cx: &Context, tries_again: bool) -> Result<(), CallError> {
        let Some(order) = &self.order else { return Ok(()) };
        let session = cx.session(IfAbsent::Create).await?;
        let is_its_own = session.remote.analysis_of(self.grant.name()).as_ref() == Some(&order.key);
        if is_its_own || !self.is_there(cx, &session)? {
            order.place(cx, tries_again).await?;
        }
        match session.identity(self.grant.name()).filter(|_| is_its_own) {
            Some(program) => order.hold_for(cx, &program.id).await,
            None => Ok(()),
        }
    }

    fn is_there(&self, cx: &Context, session: &Session) -> Result<bool, CallError> {
        let (content, there) =
            (Content::of(self.source.open(cx)?.0), session.entry(self.grant.name()));
        Ok(!self.is_forced && there.is_some_and(|there| content.is_in(&there.hashes)))
    }

    pub async fn run(
        self,
        cx: &Context,
        is_polled_batch: bool,
    ) -> Result<AnalysisResult, CallError> {
        let (name, (input, _)) = (self.grant.name().to_owned(), self.source.open(cx)?);
        let Loading { processor, cspec, base_address, analyzer_options, patience, .. } = &self.how;
        let purpose = json!([
            "import",
            self.is_forced,
            input.sha256,
            processor,
            cspec,
            base_address,
            analyzer_options
        ]);
        let session = cx.session(IfAbsent::Create).await?;
        // In this order: an import lists its program before it stops counting as running.
        if !cx.project.analyses.is_running(&name, &purpose) && self.is_there(cx, &session)? {
            return self.already_analysed(cx, session).await;
        }
        let waiting =
            Waiting { patience: *patience, is_polled_batch, is_elsewhere: self.order.is_some() };
        let own = self.origins(cx)?.file;
        let result = cx.join_analysis(&name, purpose, waiting, |cx| self.import(cx)).await?;
        // It may have joined the import of the same bytes from a place that it is denied.
        match session.entry(&name) {
            Some(made) if made.origins().file.to_string_lossy() != own.to_string_lossy() => {
                Err(CallError::outdated(&name))
            }
            _ => Ok(result),
        }
    }

    async fn import(self, cx: Context) -> Result<AnalysisResult, CallError> {
        let (name, session) = (self.grant.name(), cx.session(IfAbsent::Create).await?);
        let there = session.identity(name);
        identity::expect(&self.grant, there.as_ref())?;
        // What replaces a program takes over its history, so that the replacing can be undone.
        let id = there.map_or_else(|| self.first_id(&cx, &session), |there| Ok(there.id))?;
        let (program, _changing) =
            (Program::at(&cx, session, name, id), cx.project.meanings.change(name).await);
        let (crashes, sha256) = (&cx.project.crashes, &self.source.open(&cx)?.0.sha256);
        let is_suspect = crashes.is_suspect(sha256);
        let analysis = async {
            if let Some(order) = &self.order {
                return Box::pin(self.import_by_worker(order, &program)).await;
            } else if is_suspect {
                return self.import_apart(&program).await;
            }
            let answer = self.import_in(&*program.reader.jvm().await?, &program).await;
            crashes.note(|| sha256.clone(), &answer);
            answer
        };
        let options = self.how.analyzer_options.clone();
        let imported = cx.run_analysis(&program, "import", analysis, options).await?;
        if !is_suspect {
            program.attend();
        }
        Ok(imported)
    }

    /// A file that is imported again after a delete goes on with its history.
    fn first_id(&self, cx: &Context, session: &Session) -> Result<String, CallError> {
        let (folder, file) = (&cx.project.resident.folder, self.source.open(cx)?.1);
        let programs: Vec<_> = session.programs().iter().map(Entry::judged).collect();
        match label::history_named(folder, self.grant.name(), &programs)? {
            Some(former) if former.origins.iter().all(|origin| origin == file) => Ok(former.id),
            _ => Entry::new_id(),
        }
    }

    async fn import_in(
        &self,
        jvm: &Jvm,
        program: &Program,
    ) -> Result<Answer<ProgramInfo>, CallError> {
        let cx = &program.cx;
        let (source, stager, folder) = (self.source, cx.clone(), jvm.scratch.new_folder()?);
        let staged = blocking(move || source.stage(&stager, folder)).await?;
        let origins = self.origins(cx)?;
        let args = json!({
            "path": staged.path,
            "name": program.name,
            "stamp": Entry::stamp(&program.id, &program.name),
            "origin": origins.file.to_string_lossy(),
            "further_origins": origins.further_as_text(),
            "max_cpu": self.how.max_cpu.filter(|cores| *cores > 0),
            "replace": self.replaces,
        });
        let args = ops::joined([self.how.options(), args]);
        let answer = jvm.ask(analysis_request("import", args, &cx.work, cx.settings())).await;
        staged.members.added_to(answer)
    }

    /// A new program stays remote. One that replaces another has to take its place in Ghidra.
    async fn import_by_worker(
        &self,
        order: &Order,
        program: &Program,
    ) -> Result<Answer<ProgramInfo>, CallError> {
        let Program { cx, session, name, id, .. } = program;
        let adopted = async {
            let summary = Summary::of(&order.outcome(cx).await?)?;
            let (analysis, hashes) = (order.key.clone(), summary.hashes.clone());
            let entry = Entry::remote(name, id, &analysis, hashes, &self.origins(cx)?);
            let (value, remote) = (
                summary.info_as(&entry),
                RemoteProgram { analysis, entry, has_all_c: summary.has_all_c },
            );
            label::keep_remote(&cx.project.resident.folder, &remote)?;
            order.hold_for(cx, id).await?;
            if session.has(name) {
                let fetch = Fetch::new(remote, cx.settings(), &cx.work).await?;
                fetch.unpack(session, self.replaces).await?;
            } else {
                session.adopt(remote).await?;
            }
            Ok(Answer { value, warnings: summary.warnings, bytes: 0 })
        };
        let (source, lister) = (self.source, cx.clone());
        blocking(move || source.members(&lister)).await?.added_to(adopted.await)
    }

    /// For a file that the resident JVM has died under: if it does so again, it dies alone.
    async fn import_apart(&self, program: &Program) -> Result<Answer<ProgramInfo>, CallError> {
        let (cx, scratch) = (&program.cx, blocking(Scratch::new).await?);
        let (location, parcel): (Lent, _) =
            (scratch.new_folder()?.lend()?, Parcel::empty(&scratch)?);
        let jvm = cx
            .project
            .resident
            .launcher
            .throwaway(scratch, location.path(), &cx.terms.sandbox)
            .await?;
        let tell = |op: &str, args: Value| jvm.ask::<IgnoredAny>(Request::housekeeping(op, args));
        let imported = async {
            tell(
                "open_project",
                json!({"location": location.path(), "name": "apart", "create": true}),
            )
            .await?;
            let answer = self.import_in(&jvm, program).await?;
            tell("pack", json!({"program": program.name, "path": parcel.path()}))
                .await
                .map(|_| answer)
        };
        let imported = imported.await.map_err(crashes::harmless);
        jvm.kill(CallError::cancelled()).await;
        let answer = imported?;
        let origins = self.origins(cx)?;
        program.unpack(parcel.open()?, Some(&origins), self.replaces).await.map(|()| answer)
    }

    fn origins(&self, cx: &Context) -> Result<Origins, CallError> {
        let (input, file) = self.source.open(cx)?;
        Ok(Origins { file: file.to_owned(), further: input.further_origins() })
    }

    async fn already_analysed(
        &self,
        cx: &Context,
        session: Arc<Session>,
    ) -> Result<AnalysisResult, CallError> {
        cx.project.analyses.refuse_if_running(self.grant.name())?;
        let meaning = cx.unless_cancelled(cx.project.meanings.now(self.grant.name())).await?;
        let there = session.identity(self.grant.name()).unwrap_or_default();
        // One that was made meanwhile from a file of this call has been judged with that file.
        let is_judged =
            |origin: &PathBuf| cx.permit.reach().inputs.iter().any(|input| input.path == *origin);
        if !there.origins.first().is_some_and(is_judged) {
            identity::expect(&self.grant, Some(&there))?;
        }
        let program = Program::at(cx, session, self.grant.name(), there.id);
        program.attend();
        let name = quoted(&program.name);
        if self.how.analyzer_options.is_some() {
            return Err(CallError::bad_argument(format!(
                "{name} is already analysed, so `analyzer_options` would do nothing; pass them to \
                 `reanalyze`"
            )));
        }
        let info = program.info().await?;
        cx.project.meanings.confirm(&meaning)?;
        let differs = |asked, actual: &str| given(asked).is_some_and(|asked| asked != actual);
        if differs(&self.how.processor, &info.language_id)
            || differs(&self.how.cspec, &info.compiler_spec_id)
            || given(&self.how.base_address).is_some_and(|base| !starts_at(&info, base))
        {
            return Err(CallError::bad_argument(format!(
                "{name} is already analysed as `{}` with `{}` at {}; import it under another `name`, \
                 or replace it with `force`",
                info.language_id, info.compiler_spec_id, info.image_base
            )));
        }
        Ok(AnalysisResult {
            program: program.name,
            already_analyzed: true,
            duration_seconds: 0.0,
            info,
            options_applied: None,
        })
    }
}

/// A processor with blocks in fixed places keeps its image base, and only the file's block moves.
fn starts_at(info: &ProgramInfo, base: &str) -> bool {
    let offset = |address: &str| {
        u64::from_str_radix(address.rsplit(':').next()?.trim().trim_start_matches("0x"), 16).ok()
    };
    let starts = info
        .memory_blocks
        .iter()
        .filter(|_| offset(&info.image_base) == Some(0))
        .map(|block| &block.start);
    starts.chain([&info.image_base]).any(|start| offset(start) == offset(base))
}
