//! How the demo looks.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use policy::text::{visible, visible_lines};
use serde_json::Value;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
pub const ALLOWED: Label = Label("allowed", AnsiColor::Green);
pub const REFUSED: Label = Label("refused", AnsiColor::Red);
pub const ASKED: Label = Label("asked", AnsiColor::Yellow);

pub struct Label(&'static str, AnsiColor);

pub fn heading(text: &str) -> io::Result<()> {
    writeln!(anstream::stdout(), "\n{BOLD}{text}{BOLD:#}")
}

/// A call, as `ghidra-guard call` would take it.
pub fn call(tool: &str, args: &Value) -> io::Result<()> {
    if let Some(code) = args.get("code").and_then(Value::as_str) {
        return prompt('>', tool).and_then(|()| quote(code));
    }
    let args = args.as_object().into_iter().flatten().map(|(name, value)| match value {
        Value::String(text) => format!(" {name}={text}"),
        other => format!(" {name}={other}"),
    });
    prompt('>', &format!("{tool}{}", args.collect::<String>()))
}

pub fn prompt(sign: char, line: &str) -> io::Result<()> {
    writeln!(anstream::stdout(), "  {DIM}{sign}{DIM:#} {}", visible(line))
}

pub fn verdict(Label(word, colour): Label, note: &str) -> io::Result<()> {
    let style = colour.on_default().bold();
    writeln!(anstream::stdout(), "  {style}{word}{style:#} {DIM}({note}){DIM:#}")
}

/// What the server or a binary said, indented, inert, and cut when it is long.
pub fn quote(text: &str) -> io::Result<()> {
    const MOST_LINES: usize = 40;
    let mut out = anstream::stdout();
    let text = visible_lines(text);
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    for line in lines.by_ref().take(MOST_LINES) {
        writeln!(out, "    {}", line.trim_end())?;
    }
    match lines.count() {
        0 => Ok(()),
        more => writeln!(out, "    {DIM}and {more} more lines{DIM:#}"),
    }
}

/// Like [`quote`], for sentences: they are broken between words.
pub fn quote_prose(text: &str) -> io::Result<()> {
    const COLUMNS: usize = 96;
    let (mut broken, mut column) = (String::new(), 0);
    for word in text.split_whitespace() {
        let width = word.chars().count();
        if column > 0 && column + width > COLUMNS {
            broken.push('\n');
            column = 0;
        }
        broken.extend([word, " "]);
        column += width + 1;
    }
    quote(&broken)
}
