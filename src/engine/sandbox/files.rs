//! Landlock: which files a child can reach. It also keeps the child from tracing or, since Linux
//! 6.12, signalling any process outside its own sandbox.

use std::error::Error;
use std::os::fd::IntoRawFd;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};
use policy::sandbox::Access;
use rustix::fs::{Mode, OFlags};

/// An older kernel enforces as much of it as it knows.
const NEWEST: ABI = ABI::V9;

/// Whichever of these exist. Of `/proc`, no other process's entry is among them.
const SYSTEM: [&str; 27] = [
    "/lib",
    "/lib32",
    "/lib64",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/nix/store",
    "/usr/share/fonts",
    "/usr/share/locale",
    "/usr/share/zoneinfo",
    "/etc/fonts",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/proc/self",
    "/proc/cgroups",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/stat",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
];

pub(super) fn unavailable() -> Option<&'static str> {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    // Before version 2 no file can be moved between folders, which Ghidra needs in order to save.
    let created = strict.handle_access(AccessFs::from_all(ABI::V2)).and_then(Ruleset::create);
    created.err().map(|_| "Landlock is off, or Linux is older than 5.19")
}

pub(super) fn restrict(access: &Access) -> Result<(), Box<dyn Error>> {
    use AccessFs::{MakeBlock, MakeChar, MakeFifo, MakeSock, MakeSym, ResolveUnix};

    access.read.iter().chain(&access.write).for_each(|path| hold_open_on_9p(path));
    let read = AccessFs::from_read(NEWEST);
    // The guard reads what a child leaves behind, so that is only ever files and folders.
    let write = AccessFs::from_all(NEWEST)
        & !(MakeBlock | MakeChar | MakeFifo | MakeSock | MakeSym | ResolveUnix);
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .handle_access(AccessNet::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(SYSTEM, read))?
        .add_rules(path_beneath_rules(["/dev/null"], write))?
        .add_rules(path_beneath_rules(&access.read, read))?
        .add_rules(path_beneath_rules(&access.write, write))?
        .restrict_self()?;
    match status.ruleset {
        RulesetStatus::NotEnforced => Err("Landlock did not take the rules".into()),
        _ => Ok(()),
    }
}

/// A rule hangs on an inode. 9P, which WSL uses for Windows' drives, makes a new one each time that
/// it finds a file which nobody has open. So the child inherits a handle that gives no access.
fn hold_open_on_9p(path: &Path) {
    const V9FS_MAGIC: rustix::fs::FsWord = 0x0102_1997;
    if rustix::fs::statfs(path).is_ok_and(|mount| mount.f_type == V9FS_MAGIC) {
        let _ = rustix::fs::open(path, OFlags::PATH, Mode::empty()).map(IntoRawFd::into_raw_fd);
    }
}
