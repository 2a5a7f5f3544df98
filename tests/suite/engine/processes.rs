//! The processes that a server has started.

use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::stdout;
use crate::tools::lab::Server;

/// The id, parent and command line of every process that has not ended.
pub fn running() -> Vec<(u32, u32, String)> {
    let table = Command::new("ps").args(["-Aww", "-o", "pid=,ppid=,stat=,args="]).output().unwrap();
    let row = |line: &str| {
        let mut words = line.split_whitespace();
        let (id, parent) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let is_zombie = words.next()?.starts_with('Z');
        (!is_zombie).then(|| (id, parent, words.collect::<Vec<_>>().join(" ")))
    };
    stdout(&table).lines().filter_map(row).collect()
}

pub fn is_running(process: u32) -> bool {
    running().iter().any(|(id, ..)| *id == process)
}

pub fn children(process: u32) -> Vec<u32> {
    running().into_iter().filter(|(_, parent, _)| *parent == process).map(|(id, ..)| id).collect()
}

/// The resident JVM of a server that is running no script.
#[track_caller]
pub fn jvm(server: &Server) -> u32 {
    let [only] = children(server.client.owner())[..] else { panic!("expected one JVM") };
    only
}

/// The folder that `jvm` may write.
pub fn home_of(jvm: u32) -> PathBuf {
    property(jvm, "user.home").into()
}

/// A system property that `jvm` was started with.
pub fn property(jvm: u32, key: &str) -> String {
    let (.., command) = running().into_iter().find(|(id, ..)| *id == jvm).unwrap();
    command.split(' ').find_map(|word| word.strip_prefix(&format!("-D{key}="))).unwrap().into()
}

pub fn signal(process: u32, signal: Signal) {
    kill_process(Pid::from_raw(process.try_into().unwrap()).unwrap(), signal).unwrap();
}

/// Returns once the process runs no more, which is some time after the signal.
#[cfg(target_os = "linux")]
pub fn stop(process: u32) {
    signal(process, Signal::STOP);
    crate::tools::lab::eventually("every thread has stopped", || {
        let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
        let mut states = threads.flat_map(|it| std::fs::read_to_string(it.path().join("status")));
        states.all(|state| state.contains("(stopped)"))
    });
}

/// A stopped process takes a signal only once it runs again.
pub fn has_pending_signal(process: u32) -> bool {
    let mask = Command::new("ps").args(["-o", "pending=", "-p", &process.to_string()]).output();
    stdout(&mask.unwrap()).trim().chars().any(|digit| digit != '0')
}

/// Does `act`, and waits until a stopped process has been sent more input for it.
#[cfg(target_os = "linux")]
pub fn reaching<T>(stopped: u32, act: impl FnOnce() -> T) -> T {
    let input = std::fs::File::open(format!("/proc/{stopped}/fd/0")).unwrap();
    let unread = || rustix::io::ioctl_fionread(&input).unwrap();
    let before = unread();
    let done = act();
    crate::tools::lab::eventually("the stopped process has input", || unread() > before);
    done
}

/// Sends a call that reports its progress, and does not wait for it.
pub fn begin(server: &Server, tool: &str, args: Value) -> u64 {
    let params = json!({"name": tool, "arguments": args, "_meta": {"progressToken": tool}});
    server.client.send("tools/call", params)
}

pub fn cancel(server: &Server, call: u64) {
    server.client.notify("notifications/cancelled", json!({"requestId": call}));
}

/// Waits for a report of progress whose message has `text`. One that only fills a silence does not
/// show that any step has begun.
pub fn await_progress(server: &Server, text: &str) {
    let says = |report: Value| {
        report["message"]
            .as_str()
            .is_some_and(|said| said.contains(text) && said != "still working")
    };
    while !says(server.client.notification("notifications/progress")) {}
}
