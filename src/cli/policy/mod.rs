//! `policy`: writing and trying out policies.

mod explain;
mod past;
mod replay;
mod suggest;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use policy::syntax::Fault;
use policy::text::{quoted, visible};
use walkdir::WalkDir;

use super::Failure;
use super::call::Typed;
use crate::config::rulebook::{Loader, SHIPPED, TestReport, run_cases};
use crate::config::settings::{Flags, Settings};
use crate::config::teams;
use crate::reports::Filter;

const STARTER: &str = include_str!("../../../policies/starter.toml");

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard policy init
  ghidra-guard policy check my-policy.toml
  ghidra-guard policy explain analyze_binary binary_path=~/.ssh/id_ed25519
  ghidra-guard policy replay my-policy.toml")]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a policy to start from
    Init {
        /// Where [default: policy.toml in the config folder, which every guard then uses]
        file: Option<PathBuf>,
        /// Copy a shipped policy instead of extending the default
        #[arg(long, value_name = "NAME", value_parser = SHIPPED.map(|(name, _)| name))]
        from: Option<String>,
    },
    /// Load a policy, run its tests, and warn of rules that can never decide
    Check {
        /// The policy and its layers [default: the policy in force here]
        #[arg(value_name = "NAME|FILE")]
        policies: Vec<String>,
    },
    /// Run the policy's own tests, and case files against real files in a temporary folder
    Test {
        /// Case files, or folders of them [default: ./cases, if there is one]
        cases: Vec<PathBuf>,
    },
    /// Show how the policy sees a call, without making it
    Explain {
        #[command(flatten)]
        call: Typed,
        /// As a call to the server of this name behind the proxy, by the shipped profiles
        #[arg(long, value_name = "NAME")]
        server: Option<String>,
        /// As a member of this team, on its project
        #[arg(long, value_name = "TEAM", value_parser = teams::check_name)]
        team: Option<String>,
    },
    /// List the calls in the log that a policy would decide differently
    Replay {
        /// The policy and its layers, or only layers, which go on the policy in force
        #[arg(value_name = "NAME|FILE", required = true)]
        policies: Vec<String>,
        /// Print a JSON object for each call
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        filter: Filter,
    },
    /// Print a policy that allows the calls in the log and no more, with tests
    Suggest {
        #[command(flatten)]
        filter: Filter,
    },
}

impl Options {
    pub(super) fn flags(&self) -> Flags {
        let mut flags = self.flags.clone();
        match &self.command {
            Command::Check { policies } => flags.policy.extend_from_slice(policies),
            Command::Explain { team, .. } => flags.team = team.clone().or(flags.team),
            _ => {}
        }
        flags
    }
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let loader = crate::surfaces::assembly::loader(Arc::clone(&settings));
    match options.command {
        Command::Init { file, from } => {
            init(&file.unwrap_or_else(|| settings.config_dir.join("policy.toml")), from.as_deref())
        }
        Command::Check { .. } => check(&loader),
        Command::Test { cases } => test(cases, &loader).await,
        Command::Explain { call, server, .. } => {
            explain::run(&call, server.as_deref(), settings).await
        }
        Command::Replay { policies, json, filter } => {
            let policies = loader.with_a_base([options.flags.policy, policies].concat())?;
            replay::run(&Settings { policies, ..settings.common().clone() }, filter, json)
        }
        Command::Suggest { filter } => suggest::run(settings.common(), filter),
    }
}

fn init(file: &Path, from: Option<&str>) -> Result<(), Failure> {
    let text =
        SHIPPED.iter().find(|(name, _)| Some(*name) == from).map_or(STARTER, |(_, text)| text);
    let name = quoted(file.to_string_lossy());
    let created =
        fs::create_dir_all(file.parent().unwrap_or(file)).and_then(|()| File::create_new(file));
    created.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| {
        match error.kind() {
            io::ErrorKind::AlreadyExists => {
                Failure::Failed(format!("{name} exists, and is left as it is"))
            }
            _ => Failure::Failed(format!("could not write {name}: {error}")),
        }
    })?;
    Ok(writeln!(io::stdout(), "wrote {name}")?)
}

fn failed(fault: Fault) -> Failure {
    Failure::Failed(fault.to_string())
}

fn check(loader: &Loader) -> Result<(), Failure> {
    let loaded = loader.load().map_err(failed)?;
    let tests = loader.test().map_err(failed)?;
    tests
        .iter()
        .find_map(|test| test.failure.clone())
        .map_or(Ok(()), |fault| Err(failed(fault)))?;
    for warning in &loaded.warnings {
        writeln!(io::stderr(), "warning: {warning}\n")?;
    }
    let (files, tests, warnings) = (loaded.files.join(", "), tests.len(), loaded.warnings.len());
    Ok(writeln!(
        io::stdout(),
        "ok: {} (tests passed: {tests}, warnings: {warnings})",
        visible(&files)
    )?)
}

async fn test(mut cases: Vec<PathBuf>, loader: &Loader) -> Result<(), Failure> {
    if cases.is_empty() && Path::new("cases").is_dir() {
        cases.push("cases".into());
    }
    let mut reports = loader.test().map_err(failed)?;
    for named in &cases {
        let files =
            WalkDir::new(named).sort_by_file_name().into_iter().collect::<Result<Vec<_>, _>>();
        let mut files = files.map_err(|error| {
            Failure::Usage(format!("{error}; to test a policy, name it with `--policy`"))
        })?;
        let is_toml = |path: &Path| path.extension().is_some_and(|extension| extension == "toml");
        files.retain(|file| {
            !file.file_type().is_dir() && (file.depth() == 0 || is_toml(file.path()))
        });
        if files.is_empty() {
            return Err(Failure::Usage(format!(
                "{} holds no case files",
                quoted(named.to_string_lossy())
            )));
        }
        for file in files {
            reports.extend(run_cases(file.path(), loader).await.map_err(failed)?);
        }
    }

    let mut out = io::stdout().lock();
    let mut failures = 0;
    for TestReport { title, failure } in &reports {
        if let Some(fault) = failure {
            failures += 1;
            writeln!(out, "FAILED {}\n{fault}\n", visible(title))?;
        }
    }
    writeln!(out, "{} passed, {failures} failed", reports.len() - failures)?;
    if failures == 0 { Ok(()) } else { Err(Failure::Reported) }
}
