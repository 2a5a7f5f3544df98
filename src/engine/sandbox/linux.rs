//! Becoming a confined program.

use std::convert::Infallible;
use std::error::Error;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use policy::sandbox::Access;
use rustix::process::{self, Resource, Rlimit, Signal};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use tokio::process::Command;

use super::{files, system_calls};

/// The arguments of the hidden `confine` command.
#[derive(clap::Args)]
pub struct Confinement {
    #[arg(long)]
    parent: i32,
    #[arg(long)]
    read: Vec<PathBuf>,
    #[arg(long)]
    write: Vec<PathBuf>,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// Why children cannot be confined on this system, if they cannot.
pub fn unavailable() -> Option<&'static str> {
    static WHY: LazyLock<Option<&str>> =
        LazyLock::new(|| files::unavailable().or(system_calls::unavailable()));
    *WHY
}

pub(super) fn launcher(program: &Path, access: &[&Access]) -> Command {
    // This still works after an upgrade has replaced the file that we were started from.
    let mut command = Command::new("/proc/self/exe");
    command.args(["confine", "--parent", &std::process::id().to_string()]);
    for Access { read, write } in access {
        read.iter().for_each(|path| _ = command.arg("--read").arg(path));
        write.iter().for_each(|path| _ = command.arg("--write").arg(path));
    }
    command.arg("--").arg(program);
    command
}

/// Returns only to say why the program was not run. Must be called while there is one thread.
pub fn confine(confinement: Confinement) -> Result<Infallible, Box<dyn Error>> {
    let Confinement { parent, read, write, command } = confinement;
    let (program, args) = command.split_first().ok_or("there is no command")?;

    // Root stays able to use folders that other users own, as far as Landlock lets it.
    let kept = thread::capabilities(None)?.permitted & CapabilitySet::DAC_OVERRIDE;
    let inheritable = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable },
    )?;
    thread::set_no_new_privs(true)?;

    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if process::getppid().map(process::Pid::as_raw_pid) != Some(parent) {
        return Err("the guard is gone".into());
    }

    process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    // Without /proc, a JVM that starts a child closes every possible descriptor, one by one.
    let most = process::getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX).min(16_384);
    process::setrlimit(Resource::Nofile, Rlimit { current: Some(most), maximum: Some(most) })?;

    if files::unavailable().is_none() {
        files::restrict(&Access { read, write })?;
    }
    if system_calls::unavailable().is_none() {
        system_calls::restrict()?;
    }
    Err(std::process::Command::new(program).args(args).exec().into())
}
