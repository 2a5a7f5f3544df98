//! Importing files.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use md5::{Digest, Md5};
use serde::Deserialize;
use serde_json::json;

use super::analyses::{Options, check_options, seconds_since};
use super::args::given;
use super::context::Context;
use super::naming::{self, Content, Placement};
use super::program::{Program, failure};
use super::programs;
use crate::call::{Progress, Work};
use crate::catalog::models::{AnalysisBatchResult, AnalysisResult};
use crate::engine::{Held, IfAbsent, blocking};
use crate::error::{CallError, ErrorKind};
use crate::resolve::Input;
use crate::text::quoted;

#[derive(Clone, Default, Deserialize)]
pub struct How {
    pub force: bool,
    processor: Option<String>,
    cspec: Option<String>,
    max_cpu: Option<i64>,
    analyzer_options: Options,
}

impl How {
    pub fn forced(force: bool) -> Self {
        Self { force, ..Self::default() }
    }
}

/// One of the permit's files.
#[derive(Clone, Copy)]
pub enum Source {
    Input(usize),
    Upload,
}

impl Source {
    /// The open file, and the path that it goes by.
    pub fn open(self, cx: &Context) -> Result<(&Input, &Path), CallError> {
        let reach = cx.permit.reach();
        let found = match self {
            Self::Input(index) => reach.inputs.get(index).map(|input| (input, &input.path)),
            Self::Upload => reach
                .upload
                .as_ref()
                .and_then(|upload| Some((upload.content.as_ref()?, &upload.destination))),
        };
        let (input, path) = found.ok_or_else(|| CallError::not_found("binary not found"))?;
        Ok((input, path))
    }

    pub async fn content(self, cx: &Context) -> Result<Content, CallError> {
        let cx = cx.clone();
        blocking(move || {
            let (input, _) = self.open(&cx)?;
            let mut md5 = Md5Writer(Md5::new());
            input.copy_to(&mut md5)?;
            Ok(Content { md5: hex::encode(md5.0.finalize()), sha256: input.sha256.clone() })
        })
        .await
    }

    fn program_name(self, cx: &Context) -> Result<String, CallError> {
        Ok(naming::program_name(self.open(cx)?.1, cx.settings().chat_uploads_dir.as_deref()))
    }

    /// Copies the file and its debug files into `folder`. Returns the copy's name.
    fn stage(self, cx: &Context, folder: &Held) -> Result<PathBuf, CallError> {
        let copy = |input: &Input, name: &Path| {
            let file = File::create_new(folder.path().join(name));
            input.copy_to(&mut file.map_err(|error| CallError::failed("stage the file", error))?)
        };
        let (input, path) = self.open(cx)?;
        let mut name = self.program_name(cx)?.replace(|c: char| !c.is_ascii(), "_");
        if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gzf")) {
            name += ".gzf";
        }
        copy(input, name.as_ref())?;
        for neighbour in &input.neighbours {
            if let Some(own_name) = neighbour.path.file_name().filter(|own| **own != *name) {
                copy(neighbour, own_name.as_ref())?;
            }
        }
        Ok(name.into())
    }
}

struct Md5Writer(Md5);

impl Write for Md5Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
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
    cx.work = Work { on_progress: Some(std::sync::Arc::new(on_progress)), ..cx.work };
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
        let (name, content) = (source.program_name(cx)?, source.content(cx).await?);
        let programs = cx.session(IfAbsent::Create).await?.programs();
        let placement = match how.force {
            true => Placement::New(name),
            false => naming::place(&name, &content, &programs)?,
        };
        Ok(Self { source, how, content, placement })
    }

    pub async fn run(self, cx: &Context) -> Result<AnalysisResult, CallError> {
        let (Placement::Present(name) | Placement::New(name) | Placement::Renamed(name)) =
            self.placement.clone();
        let How { force, processor, cspec, analyzer_options, .. } = &self.how;
        let purpose = json!(["import", self.content.sha256, processor, cspec, analyzer_options]);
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
        let session = cx.session(IfAbsent::Create).await?;
        let replace = self.how.force && cx.permit.may_delete();
        if !replace && session.has(&name) {
            let message = format!("{} was just imported by another call; call again", quoted(name));
            return Err(CallError::new(ErrorKind::Busy, message));
        }

        let (source, stager, folder) = (self.source, cx.clone(), session.jvm.scratch.new_folder()?);
        let (file, folder) =
            blocking(move || Ok((source.stage(&stager, &folder)?, folder.lend()?))).await?;
        let How { processor, cspec, max_cpu, analyzer_options, .. } = self.how;
        let args = json!({
            "path": folder.path().join(file),
            "name": name,
            "origin": source.open(&cx)?.1.to_string_lossy(),
            "processor": given(&processor),
            "cspec": given(&cspec),
            "max_cpu": max_cpu.filter(|cores| *cores > 0),
            "analyzer_options": analyzer_options,
            "replace": replace,
        });
        cx.run_analysis(&session, &name, ("import", args), analyzer_options).await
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
        {
            return Err(CallError::bad_argument(format!(
                "{name} is already analysed as `{}` with `{}`; import a copy under another name, \
                 or replace it with `force`",
                info.language_id, info.compiler_spec_id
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
