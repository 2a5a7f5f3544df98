//! The settings that the command line can give.

use std::path::PathBuf;

use super::fleet::FleetFlags;
use crate::config::teams::check_name;

/// The flags of every command that judges calls.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// A policy file, or `default`, `read-only`, `strict`, `confidential` or `observe`; further ones only tighten
    #[arg(long, value_name = "NAME|FILE", global = true)]
    pub policy: Vec<String>,
    /// The folder that policies call `@workspace` [default: the working directory]
    #[arg(long, value_name = "DIR", global = true)]
    pub workspace: Option<PathBuf>,
    /// Where your Ghidra scripts are [default: ~/ghidra_scripts]
    #[arg(long, value_name = "DIR", global = true)]
    pub scripts: Option<PathBuf>,
    /// The caller's name in policies and the log [default: local]
    #[arg(long = "as", value_name = "NAME", global = true)]
    pub who: Option<String>,
    /// Work as a member of this team, on its project
    #[arg(long, value_name = "TEAM", value_parser = check_name)]
    pub team: Option<String>,
    /// Never wait for an approval: queue the question and fail the call at once
    #[arg(long, global = true)]
    pub unattended: bool,
    /// A file of settings [default: config.toml in the config folder]
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub fleet: FleetFlags,
}

/// For the commands that judge no call.
#[derive(clap::Args)]
pub struct ConfigFlag {
    /// A file of settings [default: config.toml in the config folder]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

impl ConfigFlag {
    pub fn flags(&self) -> Flags {
        Flags { config: self.config.clone(), ..Flags::default() }
    }
}

/// For those of them that are about one team.
#[derive(clap::Args)]
pub struct TeamFlags {
    /// The team, if there is one
    #[arg(long, value_name = "TEAM", value_parser = check_name)]
    team: Option<String>,
    #[command(flatten)]
    config: ConfigFlag,
}

impl TeamFlags {
    pub fn flags(&self) -> Flags {
        Flags { team: self.team.clone(), ..self.config.flags() }
    }
}
