//! Questions and answers as the terminal shows them.

use std::io::{self, Write};

use anstyle::Style;
use guard::approval::Answer;
use jiff::Timestamp;
use policy::text::{quoted, visible, visible_lines};

use super::{Desk, Failure};
use crate::surfaces::notice::Notice;

pub(super) const BOLD: Style = Style::new().bold();

/// Indented, so that no question can pass for the head of another.
pub(super) fn show(question: &Notice, out: &mut impl Write) -> io::Result<()> {
    let minutes = Timestamp::now().duration_until(question.expires).as_mins() + 1;
    writeln!(out, "{BOLD}Question {}{BOLD:#}, open for {minutes} more min", visible(&question.id))?;
    for line in visible_lines(&question.text).lines() {
        writeln!(out, "{}", format!("    {line}").trim_end())?;
    }
    if !question.via_queue {
        writeln!(out, "\n    The policy lets only the caller's client allow this.")?;
    }
    writeln!(out)
}

pub(super) fn call_of(notice: &Notice) -> String {
    format!("{} calling {}", quoted(&notice.who), quoted(&notice.tool))
}

pub(super) async fn answer(desk: &Desk, id: &str, answer: Answer) -> Result<(), Failure> {
    let answered = desk.answer(id, answer).await?;
    let said = match answer {
        Answer::Once => "allowed once",
        Answer::Session => "allowed for the session",
        Answer::Deny => "denied",
    };
    Ok(writeln!(io::stdout(), "{said}: {}", call_of(&answered))?)
}
