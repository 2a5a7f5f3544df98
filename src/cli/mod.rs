//! The command line.

mod approvals;
mod audit;
mod call;
mod clients;
mod console;
mod demo;
mod doctor;
mod failure;
mod fleet;
mod forget;
mod hook;
mod manuals;
mod own;
mod pins;
mod policy;
mod proxy;
mod purge;
mod runtime;
mod serve;
mod setup;
mod status;
mod stop;
mod token;
mod work;
mod worker;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use ::policy::text::visible_lines;
use clap::{CommandFactory, Parser, Subcommand};
use tokio::runtime::Builder;

use self::failure::Failure;
use self::runtime::block_on;
use crate::config::settings::{Flags, Settings};

/// Gives agents all of Ghidra, behind a policy, a sandbox and an audit log.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  ghidra-guard demo
  ghidra-guard setup --client claude-code
  ghidra-guard serve --policy strict
  ghidra-guard policy explain analyze_binary binary_path=~/.ssh/id_ed25519")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Offer Ghidra over MCP, on standard input and output or HTTP (the default)
    Serve(serve::Options),
    /// Stand in front of another MCP server
    Proxy(proxy::Options),
    /// Analyse the files that a guard has queued
    Worker(worker::Options),
    /// Make one guarded call, and print its result as JSON
    Call(call::Options),
    /// Describe every tool
    #[command(after_help = "Example:\n  ghidra-guard tools | less")]
    Tools,
    /// Analyse a small binary under the guard, step by step
    Demo(demo::Options),
    /// Find or install Ghidra
    Setup(setup::Options),
    /// Check the installation and name the fix for each fault
    Doctor(doctor::Options),
    /// Write, check, test and explain policies
    Policy(policy::Options),
    /// Answer the guard's questions
    Approvals(approvals::Options),
    /// Answer questions and watch calls in a browser
    Console(console::Options),
    /// Read, verify and export the log
    Audit(audit::Options),
    /// Clear what a policy's `after` remembers of a caller
    Forget(forget::Options),
    /// Manage the tokens of HTTP callers
    Token(token::Options),
    /// Review upstream tools whose definitions have changed
    Pins(pins::Options),
    /// Show who changed what in a program
    History(work::History),
    /// Take back a call's or a caller's changes, and keep the rest
    Restore(work::Restore),
    /// Write a program to a file
    Export(work::Export),
    /// Remove a program for good, with its history, snapshots and uploads
    Purge(purge::Options),
    /// Show the running engines, their clients and their work
    Status(status::Options),
    /// End an engine or one of its jobs, or have it free the project
    Stop(stop::Options),
    /// Apply the policy in an agent's pre-tool hook
    Hook(hook::Options),
    /// Print the completions for a shell
    Completions(manuals::Completions),
    /// Print or install the man pages
    Man(manuals::Man),
    #[command(hide = true)]
    Own(own::Options),
    #[command(hide = true)]
    Interpret,
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Confine(crate::engine::sandbox::Confinement),
}

/// Runs the `ghidra-guard` command with this process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let (status, message) = match run(cli.command.unwrap_or(Command::Serve(cli.serve))) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Reported) => return ExitCode::FAILURE,
        Err(Failure::Failed(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    // The status has to get out even when stderr is closed.
    let _ = writeln!(io::stderr(), "error: {}", visible_lines(&message));
    ExitCode::from(status)
}

fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Serve(options) => {
            on(options.surface.runtime(), &options.flags.clone(), |s| serve::run(options, s))
        }
        Command::Call(options) => with_settings(&options.flags.clone(), |s| call::run(options, s)),
        Command::Proxy(options) => {
            on(options.surface.runtime(), &options.flags.clone(), |s| proxy::run(options, s))
        }
        Command::Worker(options) => {
            with_settings(&Flags { fleet: options.fleet, ..options.config.flags() }, worker::run)
        }
        Command::Pins(options) => {
            with_settings(&options.flags.clone(), async |s| pins::run(options, &s))
        }
        Command::Tools => serve::print_tools(),
        Command::Demo(options) => {
            with_settings(&Flags::default(), async |s| demo::run(options, &s).await)
        }
        Command::Setup(options) => {
            with_settings(&Flags::default(), async |s| setup::run(options, &s).await)
        }
        Command::Doctor(options) => {
            with_settings(&options.flags.clone(), |s| doctor::run(options, s))
        }
        Command::Policy(options) => with_settings(&options.flags(), |s| policy::run(options, s)),
        Command::Approvals(options) => {
            with_settings(&options.flags(), |s| approvals::run(options, s))
        }
        Command::Console(options) => with_settings(&options.flags(), |s| console::run(options, s)),
        Command::Audit(options) => {
            with_settings(&options.config.flags(), |s| audit::run(options, s))
        }
        Command::Forget(options) => {
            with_settings(&options.of.flags(), async |s| forget::run(options, &s))
        }
        Command::Token(options) => {
            with_settings(&options.config.flags(), |s| token::run(options, s))
        }
        Command::History(options) => {
            with_settings(&options.on.flags.clone(), |s| work::history(options, s))
        }
        Command::Restore(options) => {
            with_settings(&options.on.flags.clone(), |s| work::restore(options, s))
        }
        Command::Export(options) => {
            with_settings(&options.on.flags.clone(), |s| work::export(options, s))
        }
        Command::Purge(options) => {
            let (policy, fleet) = (options.policy.clone(), options.fleet.clone());
            let flags = Flags { policy, fleet, ..options.project.flags() };
            with_settings(&flags, |s| purge::run(options, s))
        }
        Command::Status(options) => {
            let flags = Flags { fleet: options.fleet.clone(), ..options.only.flags() };
            with_settings(&flags, |s| status::run(options, s))
        }
        Command::Stop(options) => {
            let flags = Flags { fleet: options.fleet.clone(), ..options.project.flags() };
            with_settings(&flags, |s| stop::run(options, s))
        }
        Command::Own(own::Options { detach: true, .. }) => Ok(crate::project::sharing::detach()?),
        Command::Own(options) => {
            on(Builder::new_current_thread(), &options.project.flags(), own::run)
        }
        Command::Interpret => Ok(crate::engine::python::interpret()?),
        Command::Hook(options) => hook::run(&options),
        Command::Completions(options) => manuals::completions(options, Cli::command()),
        Command::Man(options) => manuals::man(options, Cli::command()),
        #[cfg(target_os = "linux")]
        Command::Confine(confinement) => {
            let Err(error) = crate::engine::sandbox::confine(confinement);
            Err(Failure::Failed(format!("could not start a program in the sandbox: {error}")))
        }
    }
}

fn with_settings(
    flags: &Flags,
    command: impl AsyncFnOnce(Arc<Settings>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    on(Builder::new_multi_thread(), flags, command)
}

fn on(
    runtime: Builder,
    flags: &Flags,
    command: impl AsyncFnOnce(Arc<Settings>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    block_on(runtime, command(Arc::new(Settings::load(flags).map_err(Failure::Usage)?)))?
}
