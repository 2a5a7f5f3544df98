//! Importing files.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::analyses::{Options, check_options, seconds_since};
use super::args::given;
use super::context::Context;
use super::naming::{self, Content, Placement};
use super::packing::Parcel;
use super::program::{Program, failure};
use super::source::Source;
use super::{crashes, programs};
use crate::call::{Progress, Work};
use crate::catalog::models::{AnalysisBatchResult, AnalysisResult, ProgramInfo};
use crate::engine::{Answer, IfAbsent, Jvm, Lent, Request, Scratch, blocking};
use crate::error::{CallError, ErrorKind};

use crate::text::quoted;

#[derive(Clone, Default, Deserialize)]
pub struct How {
    pub force: bool,
    processor: Option<String>,
    cspec: Option<String>,
    base_address: Option<String>,
    name: Option<String>,
    max_cpu: Option<i64>,
    analyzer_options: Options,
}

impl How {
    pub fn forced(force: bool) -> Self {
        Self { force, ..Self::default() }
    }
}

pub async fn analyze_binary(cx: &Context) -> Result<AnalysisResult, CallError> {
    let how: How = cx.args()?;
    check_options(&how.analyzer_options)?;
    Import::plan(cx, Source::Input(0), how).await?.run(cx).await
}

pub async fn analyze_binaries(cx: &Context) -> Result<AnalysisBatchResult, CallError> {
    let how: How = cx.args()?;
    let (started, starts_before) = (Instant::now(), cx.project.resident.starts());
    let inputs = &cx.permit.reach().inputs;
    let _open = cx.session(IfAbsent::Create).await?;

    let (mut results, mut plain, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    let mut names = HashSet::new();
    for (index, input) in inputs.iter().enumerate() {
        let source = Source::Input(index);
        let name = source.program_name(cx)?;
        let cx = &counting(cx, &name, index, inputs.len());
        // `force` replaces what the project held before, never an earlier file of this batch.
        let how = How { force: how.force && names.insert(name), ..how.clone() };
        let import = Import::plan(cx, source, how).await;
        let is_plain = matches!(import, Ok(Import { placement: Placement::New(_), .. }));
        match async { import?.run(cx).await }.await {
            Ok(result) if is_plain => plain.push(result),
            Ok(result) => results.push(result),
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error)
                if error.kind == ErrorKind::Busy && cx.permit.args().contains_key("wait_s") =>
            {
                return Err(error);
            }
            Err(mut error) => {
                if is_plain && matches!(error.kind, ErrorKind::BadArgument | ErrorKind::GhidraError)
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
        jvm_starts: cx.project.resident.starts() - starts_before,
    })
}

/// `cx`, with its progress told in files.
fn counting(cx: &Context, name: &str, done: usize, total: usize) -> Context {
    let (outer, name) = (cx.work.clone(), name.to_owned());
    let on_progress = move |step: Progress| {
        let message = format!("{name}: {}", step.message);
        outer.report(Progress { message, done: done as u64, total: Some(total as u64) });
    };
    let mut cx = cx.clone();
    cx.work = Work { on_progress: Some(Arc::new(on_progress)), ..cx.work };
    cx
}

pub struct Import {
    source: Source,
    how: How,
    content: Content,
    placement: Placement,
}

impl Import {
    pub async fn plan(cx: &Context, source: Source, how: How) -> Result<Self, CallError> {
        let name = how.name.as_deref().map_or_else(|| source.program_name(cx), naming::chosen)?;
        let content = source.content(cx).await?;
        let programs = cx.session(IfAbsent::Create).await?.programs();
        let placement = match how {
            How { force: true, .. } => Placement::New(name),
            How { name: Some(_), .. } => naming::place_exactly(&name, &content, &programs)?,
            _ => naming::place(&name, &content, &programs)?,
        };
        Ok(Self { source, how, content, placement })
    }

    pub async fn run(self, cx: &Context) -> Result<AnalysisResult, CallError> {
        let (Placement::Present(name) | Placement::New(name) | Placement::Renamed(name)) =
            self.placement.clone();
        let How { force, processor, cspec, base_address, analyzer_options, .. } = &self.how;
        let purpose = json!([
            "import",
            force,
            self.content.sha256,
            processor,
            cspec,
            base_address,
            analyzer_options
        ]);
        let session = cx.session(IfAbsent::Create).await?;
        // In this order: an import lists its program before it stops counting as running.
        if !force
            && !cx.project.analyses.is_running(&name, &purpose)
            && session.programs().iter().any(|p| p.name == name && self.content.is_in(p))
        {
            return self.already_analysed(cx.program(&name).await?).await;
        }
        cx.join_analysis(&name.clone(), purpose, |cx| self.import(cx, name)).await
    }

    async fn import(self, cx: Context, name: String) -> Result<AnalysisResult, CallError> {
        let program = Program::place(&cx, &name).await?;
        if !self.replaces(&cx) && program.session.has(&name) {
            let message = format!("{} was just imported by another call; call again", quoted(name));
            return Err(CallError::new(ErrorKind::Busy, message));
        }
        let (crashes, sha256) = (&cx.project.crashes, &self.content.sha256);
        let is_suspect = crashes.is_suspect(sha256);
        let analysis = async {
            if is_suspect {
                return self.import_apart(&program).await;
            }
            let answer = self.import_in(&program.session.jvm, &cx, &name).await;
            crashes.note(|| sha256.clone(), &answer);
            answer
        };
        let options = self.how.analyzer_options.clone();
        let imported = cx.run_analysis(&program, "import", analysis, options).await?;
        if !is_suspect {
            cx.project.read_ahead.begin(&program);
        }
        Ok(imported)
    }

    fn replaces(&self, cx: &Context) -> bool {
        self.how.force && cx.permit.may_delete()
    }

    async fn import_in(
        &self,
        jvm: &Jvm,
        cx: &Context,
        name: &str,
    ) -> Result<Answer<ProgramInfo>, CallError> {
        let (source, stager, folder) = (self.source, cx.clone(), jvm.scratch.new_folder()?);
        let (file, folder) =
            blocking(move || Ok((source.stage(&stager, &folder)?, folder.lend()?))).await?;
        let How { processor, cspec, base_address, max_cpu, analyzer_options, .. } = &self.how;
        let args = json!({
            "path": folder.path().join(file),
            "name": name,
            "origin": source.open(cx)?.1.to_string_lossy(),
            "processor": given(processor),
            "cspec": given(cspec),
            "base_address": given(base_address),
            "max_cpu": max_cpu.filter(|cores| *cores > 0),
            "analyzer_options": analyzer_options,
            "replace": self.replaces(cx),
        });
        jvm.ask(cx.analysis_request("import", args)).await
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
        let tell = |op, args: Value| jvm.ask::<IgnoredAny>(Request::housekeeping(op, args));
        let imported = async {
            tell(
                "open_project",
                json!({"location": location.path(), "name": "apart", "create": true}),
            )
            .await?;
            let answer = self.import_in(&jvm, cx, &program.name).await?;
            tell("pack", json!({"program": program.name, "path": parcel.path()}))
                .await
                .map(|_| answer)
        };
        let imported = imported.await.map_err(crashes::harmless);
        jvm.kill(CallError::cancelled()).await;
        let answer = imported?;
        program.unpack(parcel.open()?, self.replaces(cx)).await.map(|()| answer)
    }

    async fn already_analysed(&self, program: Program) -> Result<AnalysisResult, CallError> {
        let name = quoted(&program.name);
        if self.how.analyzer_options.is_some() {
            return Err(CallError::bad_argument(format!(
                "{name} is already analysed, so `analyzer_options` would do nothing; pass them to \
                 `reanalyze`"
            )));
        }
        let info = programs::info(&program).await?;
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
