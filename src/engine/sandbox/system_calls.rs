//! Seccomp: the ways out that Landlock does not see.

use std::collections::BTreeMap;
use std::error::Error;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

// Newer than `libc`'s list, and the same on every processor.
const SYS_FCHMODAT2: i64 = 452;
const SYS_SETXATTRAT: i64 = 463;
const SYS_REMOVEXATTRAT: i64 = 466;

const REFUSED: &[i64] = &[
    // The network and local sockets, also by way of io_uring.
    libc::SYS_socket,
    libc::SYS_connect,
    libc::SYS_bind,
    libc::SYS_io_uring_setup,
    // Other processes.
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_msgget,
    libc::SYS_semget,
    libc::SYS_mq_open,
    // Leaving the process group, which is how the guard ends a script's children.
    libc::SYS_setsid,
    libc::SYS_setpgid,
    // The user's keyrings.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // Changes to files outside that Landlock lets through.
    libc::SYS_truncate,
    libc::SYS_openat2,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SYS_SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SYS_REMOVEXATTRAT,
    // Parts of the kernel that Ghidra has no use for.
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_unshare,
    libc::SYS_setns,
];

/// On x86-64, most calls have a second number with this bit set.
const X32: i64 = 0x4000_0000;

fn architecture() -> Option<TargetArch> {
    std::env::consts::ARCH.try_into().ok()
}

pub(super) fn unavailable() -> Option<&'static str> {
    architecture().is_none().then_some("there is no seccomp filter for this processor")
}

pub(super) fn restrict() -> Result<(), Box<dyn Error>> {
    let when = |argument, operator, value: i32| {
        let value = value.unsigned_abs().into();
        SeccompRule::new(vec![SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Dword,
            operator,
            value,
        )?])
    };
    let mut rules: BTreeMap<_, _> = REFUSED.iter().map(|&call| (call, Vec::new())).collect();
    // A JVM needs a pair of stream sockets. One for datagrams could write to any local socket.
    let kind = |kind| when(1, SeccompCmpOp::MaskedEq(0xf), kind);
    rules.insert(libc::SYS_socketpair, vec![kind(libc::SOCK_DGRAM)?, kind(libc::SOCK_RAW)?]);
    // Before Linux 6.2, Landlock lets a file be emptied by opening it for anything but writing.
    let emptying = |flags| {
        let mask = SeccompCmpOp::MaskedEq((libc::O_TRUNC | libc::O_ACCMODE).unsigned_abs().into());
        let modes = [libc::O_RDONLY, libc::O_ACCMODE].into_iter();
        modes.map(|mode| when(flags, mask.clone(), libc::O_TRUNC | mode)).collect::<Result<_, _>>()
    };
    rules.insert(libc::SYS_openat, emptying(2)?);
    #[cfg(target_arch = "x86_64")]
    rules.insert(libc::SYS_open, emptying(1)?);
    rules.insert(libc::SYS_prctl, vec![when(0, SeccompCmpOp::Eq, libc::PR_SET_PDEATHSIG)?]);
    // The limits of another process, such as the guard's.
    rules.insert(libc::SYS_prlimit64, vec![when(0, SeccompCmpOp::Ne, 0)?]);
    rules.extend(rules.clone().into_iter().map(|(call, conditions)| (call | X32, conditions)));

    // An error, not a kill: Ghidra's project lock asks for the host's address, and copes without.
    let refusal = SeccompAction::Errno(libc::EACCES.unsigned_abs());
    let architecture = architecture().ok_or("unknown processor")?;
    let filter: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, refusal, architecture)?.try_into()?;
    Ok(seccompiler::apply_filter(&filter)?)
}
