//! Importing files.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use guard::call::{Progress, Work};
use guard::catalog::Empty;
use guard::error::{CallError, ErrorKind};
use guard::resolve::Placement;
use guard::{Delete, Grant, Import};
use policy::text::{given, quoted};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::analyses::{AnalysisResult, Options};
use super::analysing::{Patience, Waiting, check_options};
use super::context::Context;
use super::label;
use super::naming::Content;
use super::packing::Parcel;
use super::program::{Program, ProgramFailure, failure};
use super::source::Source;
use super::store::{Entry, IfAbsent, Origins, Session};
use super::tables::ProgramInfo;
use super::task::seconds_since;
use super::{crashes, identity};
use crate::engine::{Answer, Jvm, Lent, Request, Scratch, blocking};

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

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct AnalysisBatchResult {
    pub results: Vec<AnalysisResult>,
    pub failures: Vec<ProgramFailure>,
    pub imported: usize,
    pub skipped: usize,
    pub duration_seconds: f64,
    pub jvm_starts: usize,
}

impl Context {
    /// With `force`, it takes the place of a program of its name, if that was judged.
    pub async fn import(
        &self,
        source: Source,
        how: Loading,
        force: bool,
    ) -> Result<AnalysisResult, CallError> {
        check_options(&how.analyzer_options)?;
        Importing::plan(self, source, how, force)?.run(self, false).await
    }

    /// Imports each of the permit's files. One that fails becomes a failure row.
    pub async fn import_all(
        &self,
        how: Loading,
        force: bool,
    ) -> Result<AnalysisBatchResult, CallError> {
        let (started, starts_before) = (Instant::now(), self.project.resident.starts());
        let inputs = &self.permit.reach().inputs;
        let is_polled = how.patience.wait_s.is_some();
        let _open = self.session(IfAbsent::Create).await?;
        let (mut results, mut plain, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for (index, input) in inputs.iter().enumerate() {
            let name = input.placement.as_ref().map_or("", Placement::name);
            let cx = &counting(self, name, index, inputs.len());
            let is_plain = matches!(input.placement, Some(Placement::New(_)));
            let import = Importing::plan(cx, Source::Input(index), how.clone(), force);
            match async { import?.run(cx, is_polled && inputs.len() > 1).await }.await {
                Ok(result) if is_plain => plain.push(result),
                Ok(result) => results.push(result),
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                // Judging the call again would have a forced one import its earlier files twice.
                Err(error) if error.is_outdated() && (!force || plain.is_empty()) => {
                    return Err(error);
                }
                Err(error)
                    if error.kind == ErrorKind::Busy && is_polled && !error.is_outdated() =>
                {
                    return Err(error);
                }
                Err(mut error) => {
                    if is_plain
                        && matches!(error.kind, ErrorKind::BadArgument | ErrorKind::GhidraError)
                    {
                        error.kind = ErrorKind::ImportFailed;
                    }
                    failures.push(failure(&input.path.to_string_lossy(), error));
                }
            }
        }
        results.append(&mut plain);
        let skipped = results.iter().filter(|result| result.already_analyzed).count();
        Ok(AnalysisBatchResult {
            imported: results.len() - skipped,
            skipped,
            results,
            failures,
            duration_seconds: seconds_since(started),
            jvm_starts: self.project.resident.starts() - starts_before,
        })
    }
}

/// `cx`, with its progress told in files.
fn counting(cx: &Context, name: &str, done: usize, total: usize) -> Context {
    let (outer, name) = (cx.work.clone(), name.to_owned());
    let on_progress = move |step: Progress| {
        let message = format!("{name}: {}", step.message);
        outer.report(Progress { message, done: done as f64, total: Some(total as f64) });
    };
    let mut cx = cx.clone();
    cx.work = Work { on_progress: Some(Arc::new(on_progress)), ..cx.work };
    cx
}

struct Importing {
    source: Source,
    how: Loading,
    grant: Grant<Import>,
    is_forced: bool,
    replaces: bool,
}

impl Importing {
    fn plan(cx: &Context, source: Source, how: Loading, force: bool) -> Result<Self, CallError> {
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
        Ok(Self { source, how, grant: cx.permit.grant(name)?, is_forced, replaces })
    }

    async fn run(self, cx: &Context, is_polled_batch: bool) -> Result<AnalysisResult, CallError> {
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
        if !self.is_forced
            && !cx.project.analyses.is_running(&name, &purpose)
            && session.entry(&name).is_some_and(|there| Content::of(input).is_in(&there.hashes))
        {
            return self.already_analysed(cx, session).await;
        }
        let waiting = Waiting { patience: *patience, is_polled_batch };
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
            if is_suspect {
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
        let Loading { processor, cspec, base_address, max_cpu, analyzer_options, .. } = &self.how;
        let origins = self.origins(cx)?;
        let args = json!({
            "path": staged.path,
            "name": program.name,
            "stamp": Entry::stamp(&program.id, &program.name),
            "origin": origins.file.to_string_lossy(),
            "further_origins": origins.further_as_text(),
            "processor": given(processor),
            "cspec": given(cspec),
            "base_address": given(base_address),
            "max_cpu": max_cpu.filter(|cores| *cores > 0),
            "analyzer_options": analyzer_options,
            "replace": self.replaces,
        });
        staged.with_members(jvm.ask(cx.analysis_request("import", args)).await)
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
