//! One machine on which jobs meet faults, each time in the same project.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::jobs::{Furnished, Job, Request, content, furnish, state};
use super::strace::{Act, Fault, Tracer};
use crate::engine::processes::signal;
use crate::guard::assert_ends;
use crate::support::{World, stderr};
use crate::tools::lab::{PROJECT, Server, eventually, projects, rows, text};

/// Ghidra may drop the cause when it fails to write these: its list of programs, and what it unpacks.
const UNTOLD: [&str; 3] = [".prp", ".dat", ".pdb.db/"];

/// `strace` fails a call by giving it an invalid number, and sets the error afterwards. A thread
/// that it lets go of in between gets this one instead, so that the case says nothing about errors.
const HALF_INJECTED: &str = "Function not implemented";

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Victim {
    /// The guard that the client has started, which writes the log.
    Server,
    /// The guard that owns the project, and writes its history.
    Owner,
    Jvm,
}

impl Victim {
    pub const ALL: [Self; 3] = [Self::Server, Self::Owner, Self::Jvm];
}

#[derive(Clone, Copy, Debug)]
pub enum Harm {
    /// At the act that follows so many.
    At(Act, usize, Fault),
    /// After this share of the time that the job takes.
    KillAfter(f64),
}

/// How a job went with no fault.
pub struct Rehearsal {
    pub job: Job,
    before: Value,
    after: Value,
    took: Duration,
}

#[derive(Debug)]
enum Reply {
    Done,
    Failed(String),
    /// The server died.
    None,
}

pub struct Rig {
    server: Server,
    world: World,
    furnished: Furnished,
    runs: usize,
    /// The owner refuses a call that Ghidra has died under three times in a row.
    crashes: usize,
}

impl Rig {
    pub fn new() -> Self {
        // The owner is to outlive a server that is killed.
        let world = World::new().env("GHIDRA_GUARD_IDLE_S", "30");
        let server = Server::start(&world);
        let furnished = furnish(&world, &server);
        let rig = Self { server, world, furnished, runs: 0, crashes: 0 };
        rig.release();
        copy(&projects(&rig.world), &rig.world.root.join("template"));
        rig
    }

    pub fn rehearse(&mut self, job: Job) -> Rehearsal {
        let request = self.prepare(job);
        let (before, began) = (state(&self.server), Instant::now());
        let reply = self.send(&request);
        let (took, after) = (began.elapsed(), state(&self.server));
        assert!(matches!(reply, Reply::Done) && before != after, "{job:?}: {reply:?}, {after}");
        Rehearsal { job, before, after, took }
    }

    /// The file of each such act of the victim's during the job.
    pub fn watch(&mut self, job: Job, victim: Victim, act: Act) -> Vec<String> {
        let request = self.prepare(job);
        let tracer = Tracer::watching(self.process(victim), act);
        assert!(matches!(self.send(&request), Reply::Done));
        tracer.finish()
    }

    /// Opens the project and does the job, while each new thread of the JVM starts late.
    pub fn bear_late_threads(&mut self, job: Job) {
        let request = self.prepare(job);
        let jvm = self.process(Victim::Jvm);
        self.release();
        let tracer = Tracer::delaying_threads(jvm);
        let reply = self.send(&request);
        assert!(tracer.finish().iter().any(|line| line.ends_with("(DELAYED)")));
        assert!(matches!(reply, Reply::Done), "{reply:?}");
    }

    /// Says whether the harm struck. The error is what went wrong, after which the rig is spent.
    pub fn attempt(&mut self, job: &Rehearsal, victim: Victim, harm: Harm) -> Result<bool, String> {
        let attempt = AssertUnwindSafe(|| self.suffer(job, victim, harm));
        catch_unwind(attempt).map_err(|panic| {
            panic.downcast::<String>().map_or("see above".to_owned(), |message| *message)
        })
    }

    fn suffer(&mut self, rehearsal: &Rehearsal, victim: Victim, harm: Harm) -> bool {
        let (request, process) = (self.prepare(rehearsal.job), self.process(victim));
        let mut complaint = None;
        let (reply, struck) = match harm {
            Harm::At(act, spared, fault) => {
                let tracer = Tracer::injecting(process, act, spared, fault);
                let (reply, hit) = (self.send(&request), tracer.finish());
                println!("struck {:?}", hit.first());
                let is_garbled = matches!(&reply, Reply::Failed(it) if it.contains(HALF_INJECTED));
                if let (Reply::Failed(message), Some(cause)) = (&reply, fault.cause())
                    && !is_garbled
                    && !is_explained(message, cause, (victim, act), &hit)
                {
                    complaint = Some(format!("no place or no cause for {hit:?} in: {message}"));
                }
                (reply, !hit.is_empty() && !is_garbled)
            }
            Harm::KillAfter(share) => thread::scope(|scope| {
                scope.spawn(|| {
                    thread::sleep(rehearsal.took.mul_f64(share));
                    signal(process, Signal::KILL);
                });
                (self.send(&request), true)
            }),
        };
        if struck && matches!(harm, Harm::At(.., Fault::Kill) | Harm::KillAfter(_)) {
            self.revive(victim, process);
        }
        println!("replied {reply:?}");
        self.check(rehearsal, &request, reply);
        assert_eq!(complaint, None);
        struck
    }

    fn revive(&mut self, victim: Victim, process: u32) {
        eventually("it has died", || !crate::engine::processes::is_running(process));
        self.crashes += usize::from(victim == Victim::Jvm);
        if victim == Victim::Server {
            self.server = Server::start(&self.world);
        } else if self.crashes == 3 {
            self.crashes = 0;
            assert!(self.world.run(&["stop"]).status.success());
        }
    }

    fn check(
        &self,
        Rehearsal { job, before, after, .. }: &Rehearsal,
        request: &Request,
        mut reply: Reply,
    ) {
        eventually("the call has ended", || {
            let status = self.server.client.status();
            status.is_null()
                || ["calls", "jobs"].iter().all(|it| rows(&status["engine"][it]).is_empty())
        });
        // Every other time the call is made again at once, which must then work.
        let is_repeated = self.runs.is_multiple_of(2) && matches!(reply, Reply::Failed(_));
        if is_repeated && state(&self.server) == *before {
            reply = self.send(request);
            assert!(matches!(reply, Reply::Done), "it fails again: {reply:?}");
        }
        self.release();
        let now = state(&self.server);
        let is_right = match &reply {
            Reply::Done => now == *after,
            Reply::Failed(message) if message.contains("nothing was changed") => now == *before,
            Reply::Failed(message) if message.contains("the change was saved") => now == *after,
            Reply::Failed(_) | Reply::None => now == *before || now == *after,
        };
        assert!(
            is_right,
            "after {reply:?} of {job:?} there is\n{now}\nand not\n{before}\nor\n{after}"
        );

        if now["calls"] != before["calls"] {
            let calls = self.server.program("fw").ok("list_history", json!({}))["calls"].take();
            let restored = self.world.run(&["restore", "fw", "--call", text(&calls[0]["call"])]);
            assert!(restored.status.success(), "after {reply:?}: {restored:?}");
            assert_eq!(
                content(&self.server, "fw"),
                before["fw"],
                "after {reply:?} and its undoing"
            );
        }
        let restored = self.world.run(&["restore", "fw", "--since", &self.furnished.since]);
        assert!(restored.status.success(), "after {reply:?}: {restored:?}");
        assert_eq!(
            content(&self.server, "fw"),
            self.furnished.pristine,
            "after {reply:?} and a restore"
        );
    }

    /// Puts the project back as it was furnished, and makes an edit that only the journal has.
    fn prepare(&mut self, job: Job) -> Request {
        self.release();
        let projects = projects(&self.world);
        // A sandbox admits only the very folder that its JVM was started for.
        let database = projects.join(format!("{PROJECT}.rep"));
        let all = [&projects, &database].into_iter().flat_map(|folder| folder.read_dir().unwrap());
        for path in all.map(|entry| entry.unwrap().path()).filter(|path| *path != database) {
            fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).unwrap();
        }
        copy(&self.world.root.join("template"), &projects);
        self.server.program("fw").rename("CODE:0040", "mix");
        self.runs += 1;
        job.request(&self.world, &self.furnished, self.runs)
    }

    fn send(&self, request: &Request) -> Reply {
        match request {
            Request::Tool(tool, args) => {
                let client = &self.server.client;
                let call = client.send("tools/call", json!({"name": tool, "arguments": args}));
                match client.response_if_any(call) {
                    None => Reply::None,
                    Some(response) if response.is_ok() => {
                        let result = response.ok();
                        let has_failed =
                            result["ok"] == false || result["failed"].as_u64() > Some(0);
                        if has_failed { Reply::Failed(result.to_string()) } else { Reply::Done }
                    }
                    Some(response) => Reply::Failed(response.0["result"]["content"].to_string()),
                }
            }
            Request::Command(words) => {
                let output = self.world.run(&Vec::from_iter(words.iter().map(String::as_str)));
                if output.status.success() { Reply::Done } else { Reply::Failed(stderr(&output)) }
            }
        }
    }

    fn process(&self, victim: Victim) -> u32 {
        let pid = |place| self.server.client.status().pointer(place).unwrap().as_u64().unwrap();
        match victim {
            Victim::Server => self.server.client.pid(),
            Victim::Owner => pid("/pid").try_into().unwrap(),
            Victim::Jvm => pid("/engine/jvm_pid").try_into().unwrap(),
        }
    }

    /// Closes the project, so that the next call reads it from disk.
    fn release(&self) {
        assert_ends(&self.world.run(&["stop", "--release"]), 0, "");
    }

    pub fn verify_log(&self) {
        assert_ends(&self.world.run(&["audit", "verify"]), 0, "ok: ");
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.world.run(&["stop"]);
    }
}

/// Whether an error names the place and the cause, as far as `victim` can know them.
fn is_explained(message: &str, cause: &str, (victim, act): (Victim, Act), hit: &[String]) -> bool {
    let hit_files = !hit.is_empty() && hit.iter().all(|file| file.starts_with('/'));
    let has_place = message.contains("`/") || hit.iter().any(|file| message.contains(file));
    let is_untold = victim == Victim::Jvm
        && (matches!(act, Act::Rename | Act::Remove)
            || hit.iter().any(|file| UNTOLD.iter().any(|it| file.contains(it))));
    !hit_files || has_place && (is_untold || message.contains(cause))
}

/// A program's revision has its file's time in it.
fn copy(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-aT").args([from, to]).status().unwrap().success());
}
