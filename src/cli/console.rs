//! `console`: the approvers' page, on loopback.

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;

use tokio::net::TcpListener;

use super::Failure;
use crate::config::settings::{ConfigFlag, Flags, Settings};
use crate::surfaces::console::login::Login;
use crate::surfaces::termination;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  ghidra-guard console --as reviewer")]
pub struct Options {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// Your name in the log [default: local]
    #[arg(long = "as", value_name = "NAME")]
    who: Option<String>,
    #[command(flatten)]
    config: ConfigFlag,
}

impl Options {
    pub(super) fn flags(&self) -> Flags {
        Flags { who: self.who.clone(), ..self.config.flags() }
    }
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let port = options.port.unwrap_or(0);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
        Failure::Failed(format!("could not listen on port {port}: {error}; try another `--port`"))
    })?;
    let login = Login::new(&settings)?;
    writeln!(io::stdout(), "{}", login.link(listener.local_addr()?))?;
    writeln!(
        io::stderr(),
        "Open that link. Whoever has it can approve calls until you press Ctrl-C."
    )?;
    tokio::select! {
        served = axum::serve(listener, login.in_front_of_console(settings)) => Ok(served?),
        () = termination() => Ok(()),
    }
}
