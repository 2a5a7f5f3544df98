//! The hidden `interpret` command: the process in which code runs.

use std::io::{self, BufRead, BufWriter, StdinLock, StdoutLock, Write};

use python::{Answer, Call, Host};
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::de::DeserializeOwned;

use super::messages::{Job, MOST_PRINTED_BYTES, Message};

/// The parser and the interpreter recurse into nested code.
const STACK_BYTES: usize = 32 << 20;

/// Runs one job after another, each in a new interpreter, until its input ends.
pub fn interpret() -> io::Result<()> {
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
        let output = BufWriter::new(io::stdout().lock());
        let mut guard = Guard { input: io::stdin().lock(), output, printed: 0 };
        while let Ok(Job { code, limits }) = guard.receive() {
            let most = Some((limits.memory_bytes + STACK_BYTES) as u64);
            let is_limited = setrlimit(Resource::Data, Rlimit { current: most, maximum: most });
            // Only Linux counts all memory as data.
            if cfg!(target_os = "linux") {
                is_limited?;
            }
            guard.printed = 0;
            let end = python::run(&code, limits, &mut guard);
            guard.send(&Message::End(end))?;
        }
        Ok(())
    })?;
    worker.join().unwrap_or_else(|_| Err(io::Error::other("the interpreter failed")))
}

struct Guard {
    input: StdinLock<'static>,
    output: BufWriter<StdoutLock<'static>>,
    printed: usize,
}

impl Guard {
    fn send(&mut self, message: &Message) -> io::Result<()> {
        serde_json::to_writer(&mut self.output, message)?;
        self.output.write_all(b"\n")?;
        self.output.flush()
    }

    fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        self.input.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    fn ask<T: DeserializeOwned>(&mut self, message: &Message) -> io::Result<T> {
        self.send(message).and_then(|()| self.receive())
    }
}

impl Host for Guard {
    /// At once, since this process may be ended at any time. One byte too many tells of the rest.
    fn print(&mut self, text: &str) {
        let room = (MOST_PRINTED_BYTES + 1).saturating_sub(self.printed);
        if let Some(text) = text.get(..text.ceil_char_boundary(room)).filter(|t| !t.is_empty()) {
            self.printed += text.len();
            // The next message fails too, and that ends the process.
            let _ = self.send(&Message::Print(text.to_owned()));
        }
    }

    fn has(&mut self, name: &str) -> bool {
        self.ask(&Message::Has(name.to_owned())).unwrap_or(false)
    }

    fn call(&mut self, call: Call) -> Answer {
        let unreadable =
            |error| Answer::Failed(format!("error: could not read the result: {error}"));
        self.ask(&Message::Call(call)).unwrap_or_else(unreadable)
    }
}
