//! `approvals watch`: each question as it comes.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use guard::approval::Answer;
use guard::error::CallError;
use policy::text::visible;
use tokio::sync::mpsc::{self, UnboundedReceiver};

use super::terminal::{answer, call_of, show};
use super::{Desk, Failure};
use crate::surfaces::notice::Notice;

const POLL: Duration = Duration::from_millis(300);

enum Turn {
    Answered(Answer),
    Skipped,
    /// It expired, or someone else answered.
    Overtaken,
    Quit,
}

pub(super) async fn run(desk: &Desk) -> Result<(), Failure> {
    let mut out = anstream::stdout();
    // A wrong address or token ends the command. A guard that restarts later does not.
    desk.list().await?;
    // What arrives through a pipe, such as the output of `yes`, is not a person's answer.
    let mut keyboard = (io::stdin().is_terminal() && io::stdout().is_terminal()).then(keyboard);
    let only =
        if keyboard.is_some() { "" } else { " This is no terminal, so they are only shown." };
    writeln!(out, "Waiting for questions.{only}\n")?;

    let (mut shown, mut was_overtaken) = (HashSet::new(), false);
    loop {
        let question = tokio::select! {
            question = next(desk, &mut shown) => question,
            () = closed(keyboard.as_ref()) => return Ok(()),
        };
        let Some(typed) = &mut keyboard else {
            show(&question, &mut out)?;
            continue;
        };
        // Nothing that was typed for an earlier question, whole or in part, may answer this one.
        if std::mem::take(&mut was_overtaken) {
            writeln!(out, "Press Enter for the next question.")?;
            typed.recv().await;
        }
        while typed.try_recv().is_ok() {}

        show(&question, &mut out)?;
        match ask(desk, &question, typed).await? {
            Turn::Answered(said) => match answer(desk, &question.id, said).await {
                Err(Failure::Failed(why)) => writeln!(out, "not taken: {}", visible(&why))?,
                other => other?,
            },
            Turn::Skipped => writeln!(out, "left open")?,
            Turn::Overtaken => {
                writeln!(out, "\nanswered elsewhere, or expired")?;
                was_overtaken = true;
            }
            Turn::Quit => return Ok(()),
        }
        writeln!(out)?;
    }
}

fn keyboard() -> UnboundedReceiver<String> {
    let (lines, typed) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|l| lines.send(l))
    });
    typed
}

/// Never returns without a keyboard. It leaves what has been typed where it is.
async fn closed(keyboard: Option<&UnboundedReceiver<String>>) {
    while !keyboard.is_some_and(UnboundedReceiver::is_closed) {
        tokio::time::sleep(POLL).await;
    }
}

async fn open(desk: &Desk) -> Result<Vec<Notice>, CallError> {
    Ok(desk.list().await?.into_iter().filter(|notice| notice.answer.is_none()).collect())
}

async fn next(desk: &Desk, shown: &mut HashSet<String>) -> Notice {
    let mut has_warned = false;
    loop {
        match open(desk).await {
            Ok(open) => {
                shown.retain(|id| open.iter().any(|question| question.id == *id));
                if let Some(new) = open.into_iter().find(|q| shown.insert(q.id.clone())) {
                    return new;
                }
                has_warned = false;
            }
            Err(_) if std::mem::replace(&mut has_warned, true) => {}
            Err(error) => tracing::warn!("{}; trying on", visible(&error.message)),
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn ask(
    desk: &Desk,
    question: &Notice,
    typed: &mut UnboundedReceiver<String>,
) -> io::Result<Turn> {
    let closed = async {
        while !open(desk).await.is_ok_and(|open| open.iter().all(|q| q.id != question.id)) {
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::pin!(closed);
    loop {
        // The call is named again, since a long script has scrolled it away.
        write!(io::stdout(), "Allow {}? [once, session, deny, later, quit] ", call_of(question))?;
        io::stdout().flush()?;
        let line = tokio::select! {
            line = typed.recv() => line,
            () = &mut closed => return Ok(Turn::Overtaken),
        };
        return Ok(match line.map(|line| line.trim().to_lowercase()).as_deref() {
            Some("o" | "once") => Turn::Answered(Answer::Once),
            Some("s" | "session") => Turn::Answered(Answer::Session),
            Some("d" | "deny" | "n" | "no") => Turn::Answered(Answer::Deny),
            Some("l" | "later") => Turn::Skipped,
            Some("q" | "quit") | None => Turn::Quit,
            Some(_) => continue,
        });
    }
}
