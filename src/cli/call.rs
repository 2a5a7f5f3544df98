//! `call`: one guarded call from a shell.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use guard::approval::{Answer, Asked, Asker, Question, Via};
use guard::call::{Call, Progress, Transport, Work};
use guard::error::CallError;
use guard::{Visit, json};
use indicatif::{ProgressBar, ProgressStyle};
use policy::text::{quoted, visible};
use policy::{Args, text};
use serde_json::{Value, json};

use super::Failure;
use crate::config::settings::{Flags, Settings};
use crate::surfaces::Service;
use crate::{surfaces, tools};

/// A call as it is typed.
#[derive(clap::Args)]
pub struct Typed {
    /// The tool; `ghidra-guard tools` describes them all
    pub tool: String,
    /// An argument; repeat a key, or write JSON, for a list
    #[arg(value_name = "KEY=VALUE")]
    pairs: Vec<String>,
    /// The arguments as a JSON object, or `-` to read it from standard input
    #[arg(long, value_name = "ARGS")]
    json: Option<String>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard call analyze_binary binary_path=/usr/bin/ls
  ghidra-guard call decompile_function program=ls function=entry | jq -r .c
  ghidra-guard call read_bytes --json '{\"program\": \"ls\", \"address\": [\"entry\"]}'")]
pub struct Options {
    #[command(flatten)]
    call: Typed,
    #[command(flatten)]
    pub flags: Flags,
}

impl Typed {
    /// Values stay strings here. The catalog knows their types, and coerces them.
    pub(super) fn args(&self) -> Result<Args, Failure> {
        let object = match self.json.as_deref() {
            Some("-") => io::read_to_string(io::stdin())?,
            given => given.unwrap_or("{}").to_owned(),
        };
        let mut args = match json::parse(object.as_bytes()) {
            Ok(Value::Object(args)) => args,
            Ok(_) => return Err(Failure::Usage("`--json` takes a JSON object".into())),
            Err(error) => return Err(Failure::Usage(format!("`--json` is not valid: {error}"))),
        };
        let mut typed = Args::new();
        for pair in &self.pairs {
            let usage = || Failure::Usage(format!("{} is not KEY=VALUE", quoted(pair)));
            let (key, value) = pair.split_once('=').ok_or_else(usage)?;
            if args.contains_key(key) {
                return Err(Failure::Usage(format!("{} is also in `--json`", quoted(key))));
            }
            match typed.get_mut(key) {
                None => _ = typed.insert(key.to_owned(), value.into()),
                Some(Value::Array(list)) => list.push(value.into()),
                Some(first) => *first = json!([first, value]),
            }
        }
        args.append(&mut typed);
        Ok(args)
    }
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let result = perform(settings, &options.call.tool, options.call.args()?).await?;
    print_json(result)
}

pub(super) fn print_json(result: Result<Value, CallError>) -> Result<(), Failure> {
    let printed = result.as_ref().map_or_else(|error| json!({"error": error}), Value::clone);
    writeln!(io::stdout(), "{}", text::inert_json(&format!("{printed:#}")))?;
    Ok(result.map(drop)?)
}

/// The way of every command that calls a tool: through the guard, with progress and questions at
/// the terminal. The outer error is a bad configuration.
pub(super) async fn perform(
    settings: Arc<Settings>,
    tool: &str,
    args: Args,
) -> Result<Result<Value, CallError>, Failure> {
    let service = Service::start(settings, surfaces::Options::default())?;
    let result = call_with_bar(&service, tool, Call::new(args)).await;
    service.shut_down().await;
    Ok(result)
}

async fn call_with_bar(service: &Arc<Service>, tool: &str, call: Call) -> Result<Value, CallError> {
    let caller = service.local_caller(Transport::Cli);
    let tool = match tools::restore_tool(tool) {
        Some(restore) => Arc::clone(restore),
        None => service.tool(tool, &caller).await?,
    };
    let bar = ProgressBar::new_spinner();
    let shown = bar.clone();
    let on_progress = Arc::new(move |progress: Progress| {
        let template = if progress.total.is_some() {
            "{spinner} {elapsed:>3} {bar:24} {pos}/{len} {wide_msg}"
        } else {
            "{spinner} {elapsed:>3} {wide_msg}"
        };
        shown.set_style(
            ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_spinner()),
        );
        shown.set_length(progress.total.unwrap_or_default() as u64);
        shown.set_position(progress.done as u64);
        shown.set_message(visible(&progress.message).into_owned());
        shown.enable_steady_tick(Duration::from_millis(120));
    });
    let work = Work { on_progress: Some(on_progress), ..Work::default() };
    let cancel = work.cancel.clone();
    tokio::spawn(surfaces::termination().map(move |()| cancel.cancel()));

    let finished =
        service.call(&tool, call, Visit { caller, asker: Arc::new(Terminal), work }).await;
    bar.finish_and_clear();
    finished.map(|finished| finished.value)
}

struct Terminal;

#[async_trait]
impl Asker for Terminal {
    async fn ask(&self, question: &Question) -> Asked {
        // What arrives through a pipe, such as the output of `yes`, is not a person's answer.
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return Asked::Nobody;
        }
        eprint!("{}\n\nAllow? [once, session, deny] ", question.text);
        let typed = tokio::task::spawn_blocking(|| io::stdin().lines().next()?.ok());
        let answer = typed.map(|line| {
            Some(match line.ok().flatten().unwrap_or_default().trim().to_lowercase().as_str() {
                "o" | "once" => Answer::Once,
                "s" | "session" => Answer::Session,
                _ => Answer::Deny,
            })
        });
        Asked::Pending { via: Via::Terminal, answer: answer.boxed() }
    }
}
