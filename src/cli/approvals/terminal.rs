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
    if !question.allowed_by.is_empty() {
        let (names, needs) = (allowed_by(question), question.needs);
        writeln!(out, "\n    So far a yes from {names}. It waits for {needs} more.")?;
    }
    if !question.via_queue {
        writeln!(out, "\n    The policy lets only the caller's client allow this.")?;
    }
    writeln!(out)
}

pub(super) fn call_of(notice: &Notice) -> String {
    let team = notice.team.as_ref().map(|team| format!(" of the team {}", quoted(team)));
    format!("{}{} calling {}", quoted(&notice.who), team.unwrap_or_default(), quoted(&notice.tool))
}

/// A guard of an earlier release names only the `approver`.
pub(super) fn allowed_by(notice: &Notice) -> String {
    let only = notice.approver.iter().filter(|_| notice.allowed_by.is_empty());
    Vec::from_iter(notice.allowed_by.iter().chain(only).map(quoted)).join(" and ")
}

pub(super) async fn answer(desk: &Desk, id: &str, answer: Answer) -> Result<(), Failure> {
    let answered = desk.answer(id, answer).await?;
    let said = match answered.answer {
        None => &format!("your yes is counted, and it waits for {} more", answered.needs),
        Some(Answer::Once) => "allowed once",
        Some(Answer::Session) => "allowed for the session",
        Some(Answer::Deny) => "denied",
    };
    Ok(writeln!(io::stdout(), "{said}: {}", call_of(&answered))?)
}
