//! `setup`: find or install Ghidra, and register the server with a client.

mod preparing;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use clap::builder::{FalseyValueParser, OsStringValueParser, TypedValueParser};
use guard::error::CallError;
use policy::text::{visible, visible_lines};

use super::Failure;
use super::clients::hooks::Hooks;
use super::clients::{self, Client, Registration};
use crate::config::settings::Settings;
use crate::engine::install;
use crate::engine::install::shortfall::{
    Shortfall, no_decompiler, no_scripts, old_jar, uncompiled_processors,
};
use crate::engine::install::{Installation, NotFound, Source};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ghidra-guard setup                        Use the Ghidra that is here, or download one
  ghidra-guard setup --client claude-code   The same, and register the server
  ghidra-guard setup --client codex --hook  Also keep the client's own tools from denied paths
  ghidra-guard setup --from ghidra.zip      Install without a network")]
pub struct Options {
    /// Install from here even if a Ghidra is found; repeat it to give fallbacks
    ///
    /// `release` is the official zip, and `maven` an old Ghidra as one jar. FILE is a release's
    /// zip, such a jar, or the folder of an unpacked release.
    #[arg(long, value_name = "release|maven|FILE")]
    #[arg(value_parser = OsStringValueParser::new().map(source))]
    from: Vec<Source>,
    /// The SHA-256 that the file must have, in place of the built-in one
    #[arg(long, value_name = "HEX", requires = "from", value_parser = sha256)]
    sha256: Option<String>,
    /// Go on even if Ghidra fails to analyse a small program
    #[arg(long, env = "GHIDRA_GUARD_NO_VERIFY", value_parser = FalseyValueParser::new())]
    no_verify: bool,
    /// Add the server to this client's settings; repeatable
    #[arg(long, value_name = "NAME")]
    client: Vec<Client>,
    /// Also install the guard's hook in each client: claude-code, codex or gemini
    #[arg(long, requires = "client")]
    hook: bool,
    /// The name that clients know the server by
    #[arg(long, default_value = Registration::DEFAULT_NAME, value_parser = server_name)]
    name: String,
}

fn source(text: OsString) -> Source {
    match text.to_str() {
        Some("release") => Source::Release,
        Some("maven") => Source::Maven,
        _ => Source::File(text.into()),
    }
}

fn sha256(text: &str) -> Result<String, &'static str> {
    let bytes = hex::decode(text).ok().filter(|bytes| bytes.len() == 32);
    bytes.map(hex::encode).ok_or("expected 64 hexadecimal digits")
}

fn server_name(text: &str) -> Result<String, &'static str> {
    let plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    plain.then(|| text.to_owned()).ok_or("expected letters, digits, `-` and `_`")
}

pub(super) async fn run(options: Options, settings: &Settings) -> Result<(), Failure> {
    let hooks = hooks_to_install(&options, settings)?;
    let installation = provide(&options.from, options.sha256.as_deref(), settings).await?;
    let Installation { ghidra, jdk } = &installation;
    let mut out = anstream::stdout();
    writeln!(out, "Ghidra {} at {}", ghidra.version, visible(&ghidra.path.to_string_lossy()))?;
    writeln!(out, "JDK {} at {}", jdk.major, visible(&jdk.home.to_string_lossy()))?;
    warn_of_shortfalls(&installation);
    if !options.from.is_empty() && settings.ghidra_install_dir.is_some() {
        eprintln!("warning: GHIDRA_INSTALL_DIR wins over this Ghidra for as long as it is set");
    }

    preparing::prepare(&installation, settings, !options.no_verify).await?;
    installation.record(settings)?;

    let registration = Registration::of_this_program(&options.name)?;
    if options.client.is_empty() {
        writeln!(out, "\n{}", registration.instructions())?;
    }
    for client in options.client {
        let file =
            clients::register(client, &registration, home(settings)?, settings.analyze_timeout)
                .map_err(Failure::Failed)?;
        let file = file.to_string_lossy();
        writeln!(out, "Registered in {}; restart {client} to load it", visible(&file))?;
    }
    // Each hook is tried, so that one client's fault leaves no other without its hook.
    let mut outcome = Ok(());
    for hooks in hooks {
        match install_hook(&hooks, &registration, &settings.working_dir).await {
            Ok(()) => {
                writeln!(out, "Added the hook to {}", visible(&hooks.file.to_string_lossy()))?
            }
            Err(why) => {
                eprintln!("error: {}", visible_lines(&why));
                outcome = Err(Failure::Reported);
            }
        }
    }
    outcome
}

fn home(settings: &Settings) -> Result<&Path, Failure> {
    let unset = || Failure::Failed("HOME is not set; set it and try again".into());
    settings.user_home.as_deref().ok_or_else(unset)
}

fn hooks_to_install(options: &Options, settings: &Settings) -> Result<Vec<Hooks>, Failure> {
    let hooks_of = |client: &Client| {
        Hooks::of(*client, home(settings)?).ok_or_else(|| {
            Failure::Usage(format!(
                "the guard has no hook for {client}; set it up without `--hook`"
            ))
        })
    };
    options.client.iter().filter(|_| options.hook).map(hooks_of).collect()
}

async fn install_hook(hooks: &Hooks, server: &Registration, folder: &Path) -> Result<(), String> {
    let hook = hooks.install(server, folder).await?;
    if let Err(obstacle) = hooks.check(&hook, folder).await {
        let message = format!("in {} {obstacle}; {}", hooks.client, obstacle.fix);
        if obstacle.is_certain {
            return Err(message);
        }
        eprintln!("warning: {}", visible_lines(&message));
    }
    Ok(())
}

/// Installs from the first of `sources` that works. Without sources it takes the Ghidra that is
/// here, or else tries the release and the jar.
pub(super) async fn provide(
    sources: &[Source],
    sha256: Option<&str>,
    settings: &Settings,
) -> Result<Installation, Failure> {
    Ok(match (sources, install::find_ghidra(settings)) {
        ([], Ok((ghidra, _))) => {
            let jdk = install::find_jdk(&ghidra, settings).map_err(CallError::from)?;
            Installation { ghidra, jdk }
        }
        ([], Err(NotFound::Ghidra)) => {
            install_first(&[Source::Release, Source::Maven], None, settings).await?
        }
        ([], Err(wrong)) | (_, Err(wrong @ NotFound::Record { .. })) => {
            return Err(Failure::Usage(CallError::from(wrong).message));
        }
        (sources, _) => install_first(sources, sha256, settings).await?,
    })
}

async fn install_first(
    sources: &[Source],
    sha256: Option<&str>,
    settings: &Settings,
) -> Result<Installation, Failure> {
    let mut failure = String::new();
    for source in sources {
        if !failure.is_empty() {
            eprintln!("warning: {}", visible_lines(&failure));
        }
        match install::install(source, sha256, settings).await {
            Ok(installation) => return Ok(installation),
            Err(error) => failure = error.message,
        }
    }
    if !matches!(sources.last(), Some(Source::File(_))) {
        failure += "\nA release's zip that you fetch yourself is installed with \
                    `ghidra-guard setup --from FILE`.";
    }
    Err(Failure::Failed(failure))
}

pub(super) fn warn_of_shortfalls(installation: &Installation) {
    let ghidra = &installation.ghidra;
    let shortfalls = [
        old_jar(ghidra),
        no_decompiler(ghidra),
        no_scripts(installation),
        uncompiled_processors(ghidra),
    ];
    for Shortfall { what, fix } in shortfalls.into_iter().flatten() {
        eprintln!("warning: {what}; {fix}");
    }
}
