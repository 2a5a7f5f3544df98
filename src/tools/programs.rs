//! Programs as wholes.

use serde::Deserialize;
use serde_json::json;

use super::analyses::{Options, check_options};
use super::args::OnProgram;
use super::context::Context;
use super::corpus;
use super::program::Program;
use super::recording::Recording;
use crate::catalog::models::{
    AnalysisResult, DeleteResult, ExportResult, MemoryBlockList, ProgramInfo, ProgramList,
};
use crate::engine::{IfAbsent, blocking};
use crate::error::CallError;
use crate::history::Undo;
use crate::text::quoted;

pub async fn list_programs(cx: &Context) -> Result<ProgramList, CallError> {
    #[derive(Deserialize)]
    struct Args {
        refresh: bool,
    }

    let Args { refresh } = cx.args()?;
    let mut programs = cx.permit.reach().programs.clone();
    if refresh && cx.project.resident.folder.exists() {
        let session = cx.session(IfAbsent::Fail).await?;
        session.list_again().await?;
        programs.retain(|name| session.has(name));
    }
    Ok(ProgramList {
        project: cx.settings().project_name.clone(),
        project_location: cx.settings().project_location.to_string_lossy().into_owned(),
        programs,
    })
}

pub async fn info(program: &Program) -> Result<ProgramInfo, CallError> {
    Ok(program.recall::<ProgramInfo>("info", json!({})).await?.value.clone())
}

pub async fn get_program_info(cx: &Context) -> Result<ProgramInfo, CallError> {
    let OnProgram { program } = cx.args()?;
    info(&cx.program(&program).await?).await
}

pub async fn list_memory_blocks(cx: &Context) -> Result<MemoryBlockList, CallError> {
    let OnProgram { program } = cx.args()?;
    let blocks = info(&cx.program(&program).await?).await?.memory_blocks;
    Ok(MemoryBlockList { program, total: blocks.len(), blocks })
}

pub async fn reanalyze(cx: &Context) -> Result<AnalysisResult, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        analyzer_options: Options,
    }

    let Args { program, analyzer_options } = cx.args()?;
    check_options(&analyzer_options)?;
    let purpose = json!(["reanalyze", analyzer_options]);
    if !cx.project.analyses.is_running(&program, &purpose) {
        cx.program(&program).await?;
    }
    cx.join_analysis(&program.clone(), purpose, |cx| async move {
        let args = json!({"program": program, "analyzer_options": analyzer_options});
        let program = Program::open(&cx, &program).await?;
        let analysis = program.session.jvm.ask(cx.analysis_request("reanalyze", args));
        let analysed = cx.run_analysis(&program, "reanalyze", analysis, analyzer_options).await?;
        cx.project.read_ahead.begin(&program);
        Ok(analysed)
    })
    .await
}

pub async fn export_program(cx: &Context) -> Result<ExportResult, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        path: String,
        format: String,
        overwrite: bool,
    }
    let Args { program, path, format, overwrite } = cx.args()?;
    let destination = cx.permit.reach().destination(&path, overwrite && cx.permit.may_delete())?;
    let op = match format.as_str() {
        "c" => "export_c",
        "patched" => "export_file",
        _ => "pack",
    };
    let (file, path) =
        (cx.program(&program).await?.written_by(op).await?, destination.path.clone());
    Ok(ExportResult {
        program,
        format,
        path,
        size: blocking(move || destination.write(file)).await?,
    })
}

pub async fn delete_program(cx: &Context) -> Result<DeleteResult, CallError> {
    #[derive(Deserialize)]
    struct Deleted {
        remaining: usize,
    }

    let OnProgram { program } = cx.args()?;
    let shown = quoted(&program);
    if !cx.permit.may_delete() {
        return Err(CallError::denied(format!("this call may not delete {shown}")));
    }
    let writer = cx.writer(&program).await?;
    let recording = Recording::begin(&writer, Undo::Replaced).await?;
    let deleted = writer.ask("delete", json!({})).await;
    let session = writer.session.clone();
    let listed = session.list_again().await;
    let Deleted { remaining } = deleted?;
    listed?;
    recording.finish_whole("delete", "deleted the program".into()).await?;
    corpus::clear(cx, &program).await?;
    drop(writer);
    let resident = &cx.project.resident;
    let deleted_project = remaining == 0 && resident.remove_project(session).await?;
    let detail = match deleted_project {
        true => format!("deleted {shown}, and the project, which held nothing else"),
        false => format!("deleted {shown} with its analysis and annotations"),
    };
    Ok(DeleteResult { program, deleted: true, deleted_project, detail })
}
