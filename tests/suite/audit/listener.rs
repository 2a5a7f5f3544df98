//! A stand-in for a webhook or an OpenTelemetry collector.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::Value;

use crate::tools::lab::eventually;

/// Until [`Self::take`] is called, a request waits for an answer.
pub struct Listener(TcpListener);

impl Listener {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    /// Answers the next request with `status`, and returns its head and its body.
    pub fn take(&self, status: u16) -> (String, Value) {
        self.answer(|_| (status, String::new()))
    }

    /// The same, with a status and a body that depend on the request's.
    pub fn answer(&self, reply: impl FnOnce(&Value) -> (u16, String)) -> (String, Value) {
        let (mut stream, _) = eventually("a request", || self.0.accept().ok());
        stream.set_nonblocking(false).unwrap();
        let (mut request, mut head) = (BufReader::new(&stream), String::new());
        while request.read_line(&mut head).unwrap() > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let body = serde_json::from_reader(request.take(length.parse().unwrap())).unwrap();
        let (status, text) = reply(&body);
        write!(stream, "HTTP/1.1 {status} \r\ncontent-length: {}\r\n\r\n{text}", text.len())
            .unwrap();
        (head, body)
    }
}
