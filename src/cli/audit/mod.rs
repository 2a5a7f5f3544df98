//! `audit`: reading the log.

mod prune;
mod show;
mod trace;
mod verify;

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use policy::text::{inert_json, visible_lines};

use self::verify::no_log;
use super::Failure;
use crate::config::settings::{ConfigFlag, Settings};
use crate::reports;
use crate::reports::report::Report;
use crate::reports::{Filter, Format, Line, Pruned, Reader, Sieve, checkpoint};

const FOLLOW_PAUSE: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard audit report --on 'last tuesday'
  ghidra-guard audit show --since 2h --verdict deny,ask
  ghidra-guard audit trace ./leaked.c
  ghidra-guard audit verify --key guard.pub --checkpoint kept-elsewhere.note
  ghidra-guard audit prune --before 365d
  ghidra-guard audit export --format ecs --after 1200 --follow")]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    pub config: ConfigFlag,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the log, oldest record first
    Show {
        /// Print the records as they are stored
        #[arg(long)]
        json: bool,
        /// Print the code of each run_code, and every call that it made
        #[arg(long, conflicts_with = "json")]
        unfold: bool,
        /// Go on printing as records are added
        #[arg(long, short)]
        follow: bool,
        #[command(flatten)]
        filter: Filter,
    },
    /// Check that no record was changed, removed, reordered or cut off
    Verify(verify::Options),
    /// Sign the log's head, and print that as a note to be kept elsewhere
    Checkpoint,
    /// Print the public key that checks checkpoints
    Key,
    /// Say who brought a file or a program, who read it, and where it went
    Trace(trace::Options),
    /// Drop the oldest files of the log, and leave the rest verifiable
    Prune(prune::Options),
    /// Print the last record's number and hash, to be kept where this machine cannot change them
    Head,
    /// Say for each caller what it touched, what it was refused, and who approved
    Report {
        /// Print one self-contained web page, with a timeline
        #[arg(long, conflicts_with = "json")]
        html: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        filter: Filter,
    },
    /// Print the records in a shape that another system takes
    Export {
        #[arg(long, value_enum, default_value = "jsonl")]
        format: Format,
        /// Resume after the record with this number
        #[arg(long, value_name = "SEQ", default_value_t = 0)]
        after: u64,
        /// Go on printing as records are added
        #[arg(long, short)]
        follow: bool,
        #[command(flatten)]
        filter: Filter,
    },
    /// Send the OpenTelemetry collector what it has not had yet, as a running guard does
    Send,
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let folder = settings.audit_dir();
    // The wrong account or home would otherwise pass for "nothing happened".
    let says_so_itself =
        matches!(options.command, Command::Verify(_) | Command::Checkpoint | Command::Prune(_));
    if !folder.exists() && !says_so_itself {
        tracing::warn!("{}", no_log(&folder));
    }
    if let Ok(Some(pruned)) = reports::pruned(&folder)
        && options.command.reaches_back_to(&pruned)
    {
        tracing::warn!(
            "the records up to {}, of {:.0}, were pruned",
            pruned.last.seq,
            pruned.until
        );
    }
    match options.command {
        Command::Show { json: true, follow, filter, .. } => {
            export(&settings, Format::Jsonl, 0, follow, filter)
        }
        Command::Show { json: false, unfold, follow, filter } => {
            let mut listing = show::Listing::new(unfold);
            let reader = reports::checked_reader(&settings, 0);
            let printed =
                print(reader, filter, follow, |line, sieve, out| listing.write(line, sieve, out));
            printed.and(listing.finish(&mut io::stdout()).map_err(Failure::from))
        }
        Command::Verify(options) => verify::run(options, &settings),
        Command::Checkpoint => {
            let signed = checkpoint::sign(&settings)?;
            let signed = signed.ok_or_else(|| Failure::Failed(no_log(&folder)))?;
            Ok(write!(io::stdout(), "{}", visible_lines(&signed.note))?)
        }
        Command::Key => Ok(writeln!(io::stdout(), "{}", checkpoint::public_key(&settings)?)?),
        Command::Trace(options) => trace::run(&options, &settings),
        Command::Prune(options) => prune::run(options, &settings),
        Command::Head => Ok(writeln!(io::stdout(), "{}", guard::audit::head(&folder)?)?),
        Command::Report { html, json, filter } => {
            report(&Report::gather(&settings, checked(filter)?)?, html, json)
        }
        Command::Export { format, after, follow, filter } => {
            export(&settings, format, after, follow, filter)
        }
        Command::Send => send(&settings).await,
    }
}

impl Command {
    /// Whether it asks for records that are gone, which would pass for "nothing happened" too.
    fn reaches_back_to(&self, pruned: &Pruned) -> bool {
        match self {
            Self::Export { after: after @ 1.., .. } => *after < pruned.last.seq,
            Self::Show { filter, .. }
            | Self::Report { filter, .. }
            | Self::Export { filter, .. } => {
                filter.start().is_none_or(|start| start <= pruned.until)
            }
            other => matches!(other, Self::Trace(_)),
        }
    }
}

type Out = BufWriter<io::StdoutLock<'static>>;

fn out() -> Out {
    BufWriter::with_capacity(64 << 10, io::stdout().lock())
}

/// An empty answer to a question that was put backwards would pass for "nothing happened".
pub(super) fn checked(filter: Filter) -> Result<Filter, Failure> {
    match filter.start().zip(filter.end()) {
        Some((start, end)) if start >= end => {
            Err(Failure::Usage("`--since` must be earlier than `--until`".into()))
        }
        _ => Ok(filter),
    }
}

fn print(
    mut reader: Reader,
    filter: Filter,
    follow: bool,
    mut write: impl FnMut(&Line<'_>, &Sieve, &mut Out) -> io::Result<()>,
) -> Result<(), Failure> {
    let (mut sieve, mut out) = (Sieve::new(checked(filter)?), out());
    loop {
        reader
            .each(|line| if sieve.admits(line) { write(line, &sieve, &mut out) } else { Ok(()) })?;
        out.flush()?;
        // The records are printed all the same, since an altered log is evidence too.
        if !follow {
            return Ok(reader.finish()?);
        }
        reader.take_fault().inspect(|fault| tracing::error!("{fault}"));
        if reader.is_left_behind()? {
            let message = "the log was cut off or replaced; run `ghidra-guard audit verify`";
            return Err(Failure::Failed(message.into()));
        }
        std::thread::sleep(FOLLOW_PAUSE);
    }
}

fn export(
    settings: &Settings,
    format: Format,
    after: u64,
    follow: bool,
    filter: Filter,
) -> Result<(), Failure> {
    // What resumes an export is appended to it, and needs no second header.
    if after == 0 {
        format.write_header(&mut io::stdout())?;
    } else if let last = guard::audit::head(&settings.audit_dir())?.seq
        && last < after
    {
        return Err(Failure::Failed(format!(
            "the log ends at record {last}, before {after}: it is another log, or was cut off"
        )));
    }
    print(reports::checked_reader(settings, after), filter, follow, |line, _, out| {
        format.write(line, out)
    })
}

fn report(report: &Report, html: bool, json: bool) -> Result<(), Failure> {
    let mut out = out();
    if html {
        report.write_html(&mut out)?;
    } else if json {
        writeln!(out, "{}", inert_json(&format!("{:#}", serde_json::json!(report))))?;
    } else {
        report.write_text(&mut anstream::stdout())?;
    }
    Ok(out.flush()?)
}

async fn send(settings: &Settings) -> Result<(), Failure> {
    let collector = settings.reporting.collector.as_ref().ok_or_else(|| {
        Failure::Usage("there is no collector; set `otlp_endpoint` in the config file".into())
    })?;
    match reports::send_pending(settings, collector).await {
        Ok(Some(sent)) => {
            writeln!(io::stdout(), "records sent: {}", sent.records)?;
            let lost = format!("records rejected: {}; the log still has them", sent.rejected);
            let fault = sent.fault.or((sent.rejected > 0).then_some(lost));
            fault.map_or(Ok(()), |fault| Err(Failure::Failed(fault)))
        }
        Ok(None) => Ok(writeln!(io::stdout(), "a running guard is sending them")?),
        Err(error) => Err(Failure::Failed(format!("could not send to the collector: {error}"))),
    }
}
