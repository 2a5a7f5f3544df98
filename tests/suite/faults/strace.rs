//! Watching a process's writes, and making one of them fail, with `strace` 6.3 or newer.
//!
//! `strace` counts calls for each thread, and our processes write from many. So one `strace` stops
//! the process after each write until the one before the chosen one, and a second then takes over.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use crate::engine::processes::{signal, stop};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Act {
    Write,
    Sync,
    Rename,
    Remove,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Fault {
    /// This act fails, and each like it until the call has ended.
    FullDisk,
    IoError,
    Kill,
}

impl Act {
    pub const ALL: [Self; 4] = [Self::Write, Self::Sync, Self::Rename, Self::Remove];

    fn system_calls(self) -> &'static str {
        match self {
            Self::Write => "write,writev,pwrite64,pwritev,copy_file_range,sendfile,ftruncate",
            Self::Sync => "fsync,fdatasync",
            Self::Rename => "/^rename",
            Self::Remove => "/^(unlink|rmdir)",
        }
    }
}

impl Fault {
    pub const ALL: [Self; 3] = [Self::FullDisk, Self::IoError, Self::Kill];

    fn injection(self) -> &'static str {
        match self {
            Self::FullDisk => "error=ENOSPC",
            Self::IoError => "error=EIO:when=1",
            Self::Kill => "signal=KILL",
        }
    }

    /// In the system's words.
    pub fn cause(self) -> Option<&'static str> {
        match self {
            Self::FullDisk => Some("No space left on device"),
            Self::IoError => Some("Input/output error"),
            Self::Kill => None,
        }
    }
}

/// An `strace` at work. It goes on in a thread, which may replace it with another.
pub struct Tracer {
    /// None once it has been told to end.
    running: Arc<Mutex<Option<Child>>>,
    thread: JoinHandle<Vec<String>>,
}

type Output = Lines<BufReader<ChildStderr>>;

impl Tracer {
    /// Its result is the file of each act.
    pub fn watching(process: u32, act: Act) -> Self {
        let (child, output) = attach(process, act, None);
        let files =
            move || output.map_while(Result::ok).filter_map(|line| file_in(&line)).collect();
        Self { running: Arc::new(Some(child).into()), thread: thread::spawn(files) }
    }

    /// Each thread that a JVM starts then waits a second before it runs, as it sets its name.
    pub fn delaying_threads(process: u32) -> Self {
        let options = ["--trace=prctl", "--inject=prctl:delay_enter=1s"];
        let (child, output) = attach_with(process, options.map(Into::into).into());
        let lines = move || output.map_while(Result::ok).collect();
        Self { running: Arc::new(Some(child).into()), thread: thread::spawn(lines) }
    }

    /// Lets `spared` acts succeed. Its result is the file of each act that met the fault.
    pub fn injecting(process: u32, act: Act, spared: usize, fault: Fault) -> Self {
        let first = if spared == 0 { fault.injection() } else { "signal=STOP" };
        let (child, mut output) = attach(process, act, Some(first));
        let running = Arc::new(Mutex::new(Some(child)));
        let current = Arc::clone(&running);
        let inject = move || {
            if spared > 0 {
                let is_reached = step(process, &mut output, spared);
                if let Some(stepper) = current.lock().as_mut().filter(|_| is_reached) {
                    detach(stepper);
                    stop(process);
                    (*stepper, output) = attach(process, act, Some(fault.injection()));
                }
                resume(process);
            }
            let mut hit = Vec::new();
            for line in output.map_while(Result::ok).filter(|line| is_hit(line, fault)) {
                hit.push(file_in(&line).unwrap_or(line));
                if fault == Fault::IoError {
                    current.lock().iter_mut().for_each(interrupt);
                }
            }
            hit
        };
        Self { running, thread: thread::spawn(inject) }
    }

    pub fn finish(self) -> Vec<String> {
        self.running.lock().take().iter_mut().for_each(detach);
        self.thread.join().unwrap()
    }
}

/// Returns once the process has done so many acts on files, or false if the tracing ends first.
fn step(process: u32, output: &mut Output, acts: usize) -> bool {
    let mut done = 0;
    output.map_while(Result::ok).any(|line| {
        done += usize::from(file_in(&line).is_some());
        if done < acts {
            resume(process);
        }
        done == acts
    })
}

fn attach(process: u32, act: Act, injection: Option<&str>) -> (Child, Output) {
    let mut options = vec![format!("--trace={}", act.system_calls())];
    options.extend(injection.map(|it| format!("--inject={}:{it}", act.system_calls())));
    if act == Act::Write {
        options.push(format!("--trace-fds=!{}", other_than_files(process).join(",")));
    }
    attach_with(process, options)
}

fn attach_with(process: u32, options: Vec<String>) -> (Child, Output) {
    let mut strace = Command::new("strace");
    strace.args(["-f", "-y", "-s0", "--detach-on=execve", "--signal=none", "--status=!detached"]);
    strace.args(options).arg(format!("--attach={process}"));
    let mut child = strace.stderr(Stdio::piped()).spawn().expect("these tests need strace");
    let mut output = BufReader::new(child.stderr.take().unwrap()).lines();
    let greeting = output.next().unwrap().unwrap();
    assert!(greeting.contains("attached"), "{greeting}");
    (child, output)
}

/// The descriptors of its pipes, sockets and the like.
fn other_than_files(process: u32) -> Vec<String> {
    let open = fs::read_dir(format!("/proc/{process}/fd")).unwrap().flatten();
    let others =
        open.filter(|it| it.path().metadata().is_ok_and(|to| !to.is_file() && !to.is_dir()));
    others.map(|it| it.file_name().into_string().unwrap()).collect()
}

/// The file that a line of `strace` shows being written, synced, renamed to, or removed.
fn file_in(line: &str) -> Option<String> {
    let (name, arguments) = line.split_once('(')?;
    let path = match name.rsplit(' ').next()? {
        rename if rename.starts_with("rename") => arguments.rsplit('"').nth(1)?,
        "unlink" | "rmdir" => arguments.split('"').nth(1)?,
        "unlinkat" if arguments.contains(", \"/") => arguments.split('"').nth(1)?,
        "copy_file_range" => arguments.split('<').nth(2)?.split('>').next()?,
        _ => arguments.split('<').nth(1)?.split('>').next()?,
    };
    path.starts_with('/').then(|| path.to_owned())
}

fn is_hit(line: &str, fault: Fault) -> bool {
    line.ends_with(if fault == Fault::Kill { "= ?" } else { "(INJECTED)" })
}

/// It may have been killed.
fn resume(process: u32) {
    let _ = kill_process(Pid::from_raw(process.try_into().unwrap()).unwrap(), Signal::CONT);
}

fn interrupt(strace: &mut Child) {
    if strace.try_wait().unwrap().is_none() {
        signal(strace.id(), Signal::INT);
    }
}

fn detach(strace: &mut Child) {
    interrupt(strace);
    strace.wait().unwrap();
}
