//! A guard on a port, and HTTP on raw bytes, so that tests can send anything at any pace.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{World, stderr, stdout};

/// Ends a test that hangs. It is no measure of speed.
const PATIENCE: Duration = Duration::from_secs(600);

impl World {
    /// `token add` with `args`, and the token.
    pub fn token(&self, args: &[&str]) -> String {
        let output = self.run(&[&["token", "add"], args].concat());
        assert!(output.status.success(), "{}", stderr(&output));
        stdout(&output).trim_end().to_owned()
    }

    /// `serve --http` with `flags`, on a free port.
    pub fn listen(&self, flags: &[&str]) -> Daemon {
        Daemon::start(self.command(&[&["serve", "--http", "--port", "0"], flags].concat()))
    }
}

pub struct Daemon {
    child: Child,
    pub address: String,
    /// What it wrote to stderr until it was listening.
    pub greeting: String,
}

impl Daemon {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stderr, mut greeting) =
            (BufReader::new(child.stderr.take().unwrap()), String::new());
        while !greeting.contains("listening on") {
            assert!(stderr.read_line(&mut greeting).unwrap() > 0, "the server ended:\n{greeting}");
        }
        thread::spawn(move || io::copy(&mut stderr, &mut io::sink()));
        let mut daemon = Self { child, address: String::new(), greeting };
        daemon.address = daemon.announced("listening on");
        daemon
    }

    /// The address in the greeting's line that has `words`.
    pub fn announced(&self, words: &str) -> String {
        let line = self.greeting.lines().find(|line| line.contains(words)).unwrap();
        line.split_once("://").unwrap().1.to_owned()
    }

    pub fn stranger(&self) -> Visitor {
        Visitor { address: self.address.clone(), headers: Vec::new() }.with("Host", &self.address)
    }

    pub fn visitor(&self, token: &str) -> Visitor {
        self.stranger().with("Authorization", &format!("Bearer {token}"))
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if thread::panicking() {
            let _ = self.child.kill();
        } else if self.child.try_wait().unwrap().is_none() {
            self.terminate();
        }
        self.wait();
    }
}

/// Sends requests that have the same headers, each on a new connection.
#[derive(Clone)]
pub struct Visitor {
    pub address: String,
    headers: Vec<(String, String)>,
}

impl Visitor {
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut changed = self.clone();
        changed.headers.retain(|(other, _)| other != name);
        changed.headers.push((name.to_owned(), value.to_owned()));
        changed
    }

    pub fn header(&self, name: &str) -> &str {
        &self.headers.iter().find(|(other, _)| other == name).unwrap().1
    }

    /// A request up to its body. `framing` is the header that says where that ends.
    pub fn head(&self, method: &str, path: &str, framing: &str) -> String {
        let lines = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        format!("{method} {path} HTTP/1.1\r\n{}{framing}\r\n\r\n", String::from_iter(lines))
    }

    pub fn request(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
        let head = self.head(method, path, &format!("Content-Length: {}", body.as_ref().len()));
        [head.as_bytes(), body.as_ref()].concat()
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Connection(BufReader::new(stream))
    }

    /// Sends a request, and leaves its answer to be read.
    pub fn begin(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Connection {
        let mut connection = self.connect();
        connection.send(self.request(method, path, body));
        connection
    }

    pub fn get(&self, path: &str) -> Answer {
        self.begin("GET", path, "").answer()
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Answer {
        self.begin("POST", path, body).answer()
    }
}

pub struct Connection<S = TcpStream>(pub BufReader<S>);

impl<S: Read + Write> Connection<S> {
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.0.read_line(&mut line).unwrap() > 0, "the server hung up");
        line.trim_end().to_owned()
    }

    fn text(&mut self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    /// An answer with its body, unless that comes in chunks.
    pub fn start_of_answer(&mut self) -> Answer {
        let status = self.line().split(' ').nth(1).unwrap().parse().unwrap();
        let header = || self.line().split_once(": ").map(|(a, b)| (a.into(), b.into()));
        let headers = std::iter::from_fn(header).collect();
        let mut answer = Answer { status, headers, body: String::new() };
        answer.body = self.text(answer.header("content-length").map_or(0, |n| n.parse().unwrap()));
        answer
    }

    pub fn chunk(&mut self) -> Option<String> {
        let length = usize::from_str_radix(&self.line(), 16).unwrap();
        let chunk = self.text(length);
        self.line();
        (length > 0).then_some(chunk)
    }

    pub fn answer(&mut self) -> Answer {
        let mut answer = self.start_of_answer();
        if answer.header("transfer-encoding").is_some() {
            answer.body.extend(std::iter::from_fn(|| self.chunk()));
        }
        answer
    }

    /// Returns once the server has hung up.
    pub fn wait_for_end(&mut self) {
        if let Err(error) = io::copy(&mut self.0, &mut io::sink()) {
            assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
        }
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: String,
}

impl Answer {
    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    /// The body as JSON, or null. The status must be this one.
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// The error, which must have this status and kind.
    #[track_caller]
    pub fn fails(&self, status: u16, kind: &str) -> Value {
        let error = self.is(status)["error"].take();
        assert_eq!(error["kind"], kind, "{error}");
        error
    }
}
