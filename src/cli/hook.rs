//! `hook`. Clients run the tool after any failure but exit status 2, so every failure here is that.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;
use std::{env, panic, process, thread};

use guard::json;

use super::Failure;
use super::runtime::block_on;
use crate::config::settings::{Flags, Settings};
use crate::surfaces::hook::{Client, ToolUse};
use crate::surfaces::{assembly, hook};

const MAX_INPUT_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard hook --client claude-code
  ghidra-guard hook --client codex --policy strict")]
pub struct Options {
    #[arg(long, value_name = "NAME")]
    client: Client,
    /// An MCP server to judge as Ghidra's, besides those with "ghidra" in their name
    #[arg(long, value_name = "NAME")]
    server: Vec<String>,
    /// An MCP server that is the guard itself, and so judges its own calls
    #[arg(long, value_name = "NAME")]
    guarded: Vec<String>,
    /// Block the call after this long; keep it below the client's own limit, which lets it run
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    timeout: u64,
    /// Judge here, instead of in a process of its own
    #[arg(long, hide = true)]
    watched: bool,
    #[command(flatten)]
    flags: Flags,
}

pub(super) fn run(options: &Options) -> Result<(), Failure> {
    let block = |why: &str| -> ! {
        let _ = writeln!(io::stderr(), "error: the call is blocked, as ghidra-guard {why}");
        process::exit(2)
    };
    panic::set_hook(Box::new(move |panic| block(&panic.to_string())));
    if !options.watched {
        // An abort, or a fault in the shell parser's C, ends a process with another status.
        let again = env::args_os().skip(1).chain(["--watched".into()]);
        match env::current_exe().and_then(|own| process::Command::new(own).args(again).status()) {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) if status.code() == Some(2) => process::exit(2),
            Ok(status) => block(&format!("ended with {status}")),
            Err(error) => block(&format!("could not start its judge: {error}")),
        }
    }
    let deadline = Duration::from_secs(options.timeout);
    thread::spawn(move || {
        thread::sleep(deadline);
        block("could not judge it in time")
    });
    judge(options).map_err(|why| Failure::Usage(format!("ghidra-guard blocks the call: {why}")))
}

fn judge(options: &Options) -> Result<(), Box<dyn std::error::Error>> {
    let mut input = Vec::new();
    if io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut input)? as u64 > MAX_INPUT_BYTES {
        return Err(format!("the hook's input has over {MAX_INPUT_BYTES} bytes").into());
    }
    let used: ToolUse = json::parse(&input)
        .and_then(serde_json::from_value)
        .map_err(|error| format!("the hook's input is not a tool call: {error}"))?;

    if options.guarded.iter().any(|server| used.goes_to(server)) {
        return Ok(());
    }

    // A hook starts wherever the agent last went, which must not become the workspace.
    if let Some(project) = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"].iter().find_map(env::var_os)
    {
        env::set_current_dir(project)?;
    }
    if options.flags.team.is_some() {
        return Err(
            "a hook takes no `--team`, as a client's own tools work in no team's project".into()
        );
    }
    let settings = Arc::new(Settings::load(&options.flags)?);
    let rulebook = assembly::rulebook(&settings).map_err(|fault| fault.to_string())?;
    let answer = hook::answer(options.client, used, &options.server, &settings, rulebook);
    if let Some(answer) = block_on(tokio::runtime::Builder::new_current_thread(), answer)?? {
        writeln!(io::stdout(), "{answer}")?;
    }
    Ok(())
}
