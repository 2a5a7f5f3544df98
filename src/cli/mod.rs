//! The command line.

mod demo;
mod doctor;
mod setup;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::CallError;
use crate::settings::Settings;
use crate::text::visible_lines;

/// Gives agents all of Ghidra, behind a policy, a sandbox and an audit log.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Analyse a small binary under the guard, step by step
    Demo(demo::Options),
    /// Find or install Ghidra
    Setup(setup::Options),
    /// Check the installation and name the fix for each fault
    Doctor(doctor::Options),
}

/// Why a command ends with a status other than 0.
#[derive(Debug)]
enum Failure {
    /// Status 1: the call or the check failed.
    Failed(String),
    /// Status 1, and the command has already said why.
    Reported,
    /// Status 2: bad usage or configuration.
    Usage(String),
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        Self::Failed(error.message)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        // A reader such as `head` has seen enough.
        let closed = error.kind() == std::io::ErrorKind::BrokenPipe;
        if closed { Self::Reported } else { Self::Failed(error.to_string()) }
    }
}

/// Runs the `ghidra-guard` command with this process's arguments.
pub fn main() -> ExitCode {
    let (status, message) = match run(Cli::parse()) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Reported) => return ExitCode::FAILURE,
        Err(Failure::Failed(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    eprintln!("error: {}", visible_lines(&message));
    ExitCode::from(status)
}

fn run(cli: Cli) -> Result<(), Failure> {
    let settings = Settings::load().map_err(Failure::Usage)?;
    // Fails only when a provider is already in place.
    let _ = rustls::crypto::ring::default_provider().install_default();
    tokio::runtime::Runtime::new()?.block_on(async {
        match cli.command {
            Command::Demo(options) => demo::run(options, &settings).await,
            Command::Setup(options) => setup::run(options, &settings).await,
            Command::Doctor(options) => doctor::run(options, &settings).await,
        }
    })
}
