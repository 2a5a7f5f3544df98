//! GhidraMCP, which works on the program that has the focus in Ghidra's window, and answers in
//! lines of text. It reports every failure as a success, so an answer counts only if it has the
//! form that was expected.

mod edits;
mod lines;
mod reading;

use guard::catalog::args::OneOr;
use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::lines::Block;
use super::context::Context;

pub const OFFERED: &[&str] = &[
    "list_memory_blocks",
    "list_functions",
    "get_function_at",
    "decompile_function",
    "disassemble",
    "list_strings",
    "list_symbols",
    "list_xrefs_to",
    "list_xrefs_from",
    "apply_edits",
    "rename_function",
    "rename_variable",
    "rename_data",
    "set_function_prototype",
    "set_variable_type",
    "set_comment",
];

/// A `limit` that leaves nothing out.
const ALL: i32 = i32::MAX;

pub struct Program<'a> {
    cx: &'a Context<'a>,
    /// What the caller called it, which nothing confirms.
    name: String,
    blocks: OnceCell<Vec<Block>>,
}

impl<'a> Program<'a> {
    pub fn focused(cx: &'a Context<'a>) -> Result<Self, CallError> {
        #[derive(Deserialize)]
        struct Args {
            program: OneOr<String>,
        }

        let name = match cx.args::<Args>()?.program.as_slice() {
            [name] if name != "*" => name.clone(),
            _ => {
                return Err(
                    cx.cannot("work on several programs; name the one that is open in Ghidra")
                );
            }
        };
        cx.warn(
            "focused_program",
            "GhidraMCP works on the program that has the focus, whatever `program` says",
        );
        Ok(Self { cx, name, blocks: OnceCell::new() })
    }

    async fn text(&self, tool: &str, args: Value) -> Result<String, CallError> {
        Ok(self.cx.session.call(tool, args).await?.texts.join("\n"))
    }

    /// A failure is a line that is no row. So is the rest of a name with a line break in it.
    async fn rows<T>(
        &self,
        tool: &str,
        args: Value,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<T>, CallError> {
        let lines = self.cx.session.call(tool, args).await?.texts;
        let rows: Vec<_> = lines.iter().filter_map(|line| parse(line)).collect();
        if let ([], [first, ..]) = (rows.as_slice(), lines.as_slice()) {
            return Err(failure(first));
        }
        // An instruction's comment may go on for lines.
        if rows.len() < lines.len() && tool != "disassemble_function" {
            self.cx.falls_short(format!(
                "gave lines for `{tool}` that are no rows, and were left out"
            ));
        }
        Ok(rows)
    }

    async fn blocks(&self) -> Result<&[Block], CallError> {
        let list = || self.rows("list_segments", json!({"limit": ALL}), lines::block);
        Ok(self.blocks.get_or_try_init(list).await?)
    }
}

/// What an answer means that is not the expected one.
fn failure(text: &str) -> CallError {
    let starts = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let kind = match text {
        _ if starts(&["Function not found", "Variable not found", "No function"]) => {
            ErrorKind::NotFound
        }
        _ if starts(&["Decompilation failed", "Failed to", "Error:", "Error getting"]) => {
            ErrorKind::GhidraError
        }
        _ if starts(&["Request failed"]) && text.contains("timed out") => ErrorKind::Timeout,
        _ => ErrorKind::UpstreamError,
    };
    let advice = match text {
        _ if kind == ErrorKind::Timeout => "; its bridge waits 5 s, and an edit may still be made",
        _ if starts(&["Request failed"]) => "; check that Ghidra is running, with the plugin on",
        "No program loaded" => "; ask the user to open one in Ghidra",
        _ => "",
    };
    CallError::new(kind, format!("GhidraMCP says: {}{advice}", quoted(text)))
}

pub async fn list_memory_blocks(cx: &Context<'_>) -> Result<Value, CallError> {
    let program = Program::focused(cx)?;
    cx.lacks(&["readable", "writable", "executable"]);
    let row = |Block { name, start, end }: &Block| {
        json!({
            "name": name,
            "start": start,
            "end": end,
            "size": end.bytes_after(start).map(|last| last.saturating_add(1)),
            "readable": null,
            "writable": null,
            "executable": null,
        })
    };
    let blocks: Vec<_> = program.blocks().await?.iter().map(row).collect();
    Ok(json!({"program": program.name, "total": blocks.len(), "blocks": blocks}))
}
