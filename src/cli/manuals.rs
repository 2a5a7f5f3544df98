//! `completions` and `man`, which come from the definition of the commands.

use std::path::PathBuf;
use std::{fs, io};

use clap::Command;
use clap_complete::{Generator, Shell};
use policy::text::quoted;

use super::Failure;

#[derive(clap::Args)]
#[command(after_help = "Example:
  ghidra-guard completions fish > ~/.config/fish/completions/ghidra-guard.fish")]
pub struct Completions {
    shell: Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard man | man -l -
  ghidra-guard man ~/.local/share/man/man1")]
pub struct Man {
    /// Write a page for every command into this folder [default: print the main page]
    folder: Option<PathBuf>,
}

pub(super) fn completions(Completions { shell }: Completions, cli: Command) -> Result<(), Failure> {
    let mut command = cli.bin_name(env!("CARGO_PKG_NAME"));
    command.build();
    Ok(shell.try_generate(&command, &mut io::stdout())?)
}

pub(super) fn man(Man { folder }: Man, cli: Command) -> Result<(), Failure> {
    let Some(folder) = folder else {
        return Ok(clap_mangen::Man::new(cli).render(&mut io::stdout())?);
    };
    let written = fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(cli, &folder));
    written.map_err(|error| {
        Failure::Failed(format!("could not write to {}: {error}", quoted(folder.to_string_lossy())))
    })
}
