//! An MCP client on raw lines, so that tests see exactly what is sent and can send anything.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use super::world::COMMAND;

/// Ends a test that hangs. It is no measure of speed.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// 2025-11-25: a handshake, and requests in both directions.
    Legacy,
    /// 2026-07-28: every request stands alone.
    Stateless,
}

/// Takes the parameters of an elicitation and gives its result, or `None` to stay silent.
pub type Approver = Arc<dyn Fn(&Value) -> Option<Value> + Send + Sync>;

/// Usable from several threads at once.
pub struct Client {
    child: Mutex<Child>,
    wire: Arc<Wire>,
    name: &'static str,
    era: Era,
    approver: Option<Approver>,
    next_id: AtomicU64,
    /// `status`, on the server's machine.
    status: Box<Mutex<Command>>,
}

#[derive(Default)]
struct Wire {
    stdin: Mutex<Option<ChildStdin>>,
    inbox: Mutex<Inbox>,
    arrived: Condvar,
}

#[derive(Default)]
struct Inbox {
    responses: HashMap<String, Value>,
    last_answered: Option<Instant>,
    notifications: Vec<Value>,
    stderr: String,
    closed: bool,
}

impl Wire {
    fn send(&self, line: &[u8]) {
        if let Some(stdin) = self.stdin.lock().as_mut() {
            // A dead server shows as a missing response.
            let _ = stdin.write_all(&[line, b"\n"].concat());
        }
    }

    fn receive(self: &Arc<Self>, message: Value, arrived: Instant, approver: Option<Approver>) {
        if message.get("method").is_none() {
            let mut inbox = self.inbox.lock();
            inbox.responses.insert(message["id"].to_string(), message);
            inbox.last_answered = Some(arrived);
        } else if message.get("id").is_none() {
            self.inbox.lock().notifications.push(message);
        } else {
            let wire = Arc::clone(self);
            thread::spawn(move || {
                if let Some(result) = approver.unwrap()(&message["params"]) {
                    let answer = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
                    wire.send(answer.to_string().as_bytes());
                }
            });
        }
        self.arrived.notify_all();
    }

    fn wait<T>(&self, mut take: impl FnMut(&mut Inbox) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        let mut inbox = self.inbox.lock();
        loop {
            if let Some(found) = take(&mut inbox) {
                return found;
            }
            assert!(!inbox.closed, "the server ended:\n{}", inbox.stderr);
            let waited = self.arrived.wait_until(&mut inbox, deadline);
            assert!(!waited.timed_out(), "the server is silent:\n{}", inbox.stderr);
        }
    }
}

impl Client {
    pub fn start(command: Command, era: Era, approver: Option<Approver>) -> Self {
        Self::named("suite", command, era, approver)
    }

    /// `name` is what it tells the server that it is.
    pub fn named(
        name: &'static str,
        mut command: Command,
        era: Era,
        approver: Option<Approver>,
    ) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // The peers in benchmarks print other things there too.
        let is_ours = command.get_args().chain([command.get_program()]).any(|word| word == COMMAND);
        let mut status = Command::new(COMMAND);
        status.args(["status", "--json"]).env_clear();
        status.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let mut child = command.spawn().unwrap();
        let wire = Arc::new(Wire { stdin: Mutex::new(child.stdin.take()), ..Wire::default() });
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());

        let (reader, answering) = (Arc::clone(&wire), approver.clone());
        thread::spawn(move || {
            for line in BufReader::new(stdout).lines().map_while(Result::ok) {
                let arrived = Instant::now();
                let Ok(message) = serde_json::from_str(&line) else {
                    reader.inbox.lock().stderr += &format!("not JSON on stdout: {line}\n");
                    if is_ours { break } else { continue }
                };
                reader.receive(message, arrived, answering.clone());
            }
            reader.inbox.lock().closed = true;
            reader.arrived.notify_all();
        });
        let reader = Arc::clone(&wire);
        thread::spawn(move || {
            for line in BufReader::new(stderr).lines().map_while(Result::ok) {
                reader.inbox.lock().stderr += &format!("{line}\n");
                reader.arrived.notify_all();
            }
        });

        let client = Self {
            child: Mutex::new(child),
            wire,
            name,
            era,
            approver,
            next_id: 1.into(),
            status: Box::new(status.into()),
        };
        if era == Era::Legacy {
            let hello = json!({
                "protocolVersion": "2025-11-25",
                "capabilities": client.capabilities(),
                "clientInfo": {"name": name, "version": "1"},
            });
            client.request("initialize", hello);
            client.notify("notifications/initialized", json!({}));
        }
        client
    }

    /// When the latest response had arrived, before this client did any work on it.
    #[allow(dead_code, reason = "only the benchmarks look at the clock")]
    pub fn last_answered(&self) -> Instant {
        self.wire.inbox.lock().last_answered.unwrap()
    }

    fn capabilities(&self) -> Value {
        if self.approver.is_some() { json!({"elicitation": {"form": {}}}) } else { json!({}) }
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().id()
    }

    /// What `status` says of the one project on the server's machine. Null if that has no owner.
    pub fn status(&self) -> Value {
        let output = self.status.lock().output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()[0].clone()
    }

    /// The process that owns the server's project.
    pub fn owner(&self) -> u32 {
        self.status()["pid"].as_u64().unwrap().try_into().unwrap()
    }

    /// Ends the server with SIGKILL.
    pub fn kill(&self) {
        let mut child = self.child.lock();
        child.kill().unwrap();
        child.wait().unwrap();
    }

    pub fn send_line(&self, line: impl AsRef<[u8]>) {
        self.wire.send(line.as_ref());
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send_line(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Sends a request and returns its id, for [`Self::response`].
    pub fn send(&self, method: &str, mut params: Value) -> u64 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        if self.era == Era::Stateless {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities();
            meta["io.modelcontextprotocol/clientInfo"] = json!({"name": self.name, "version": "1"});
        }
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.send_line(request.to_string());
        id
    }

    /// `None` if the server ends first.
    pub fn response_if_any(&self, id: u64) -> Option<Response> {
        self.wire.wait(|inbox| match inbox.responses.remove(&id.to_string()) {
            None if !inbox.closed => None,
            response => Some(response.map(Response)),
        })
    }

    pub fn response(&self, id: impl Into<Value>) -> Response {
        let id = id.into().to_string();
        Response(self.wire.wait(|inbox| inbox.responses.remove(&id)))
    }

    pub fn request(&self, method: &str, params: Value) -> Response {
        self.response(self.send(method, params))
    }

    /// Calls a tool, and calls again with the approver's answers when the server wants input.
    pub fn call(&self, tool: &str, args: Value) -> Response {
        let mut params = json!({"name": tool, "arguments": args});
        loop {
            let response = self.request("tools/call", params.clone());
            let result = &response.0["result"];
            let Some(questions) = result["inputRequests"].as_object() else { return response };
            for (key, question) in questions {
                match self.approver.as_ref().unwrap()(&question["params"]) {
                    Some(answer) => params["inputResponses"][key] = answer,
                    None => return response,
                }
            }
            params["requestState"] = result["requestState"].clone();
        }
    }

    pub fn tools(&self) -> Vec<Value> {
        self.request("tools/list", json!({})).0["result"]["tools"].as_array().unwrap().clone()
    }

    /// Waits for a notification with this method, and takes its parameters.
    pub fn notification(&self, method: &str) -> Value {
        self.wire.wait(|inbox| {
            let at = inbox.notifications.iter().position(|sent| sent["method"] == method)?;
            Some(inbox.notifications.remove(at)["params"].take())
        })
    }

    /// Waits for the next notification, unless the response to `id` is there first.
    #[allow(dead_code, reason = "only a benchmark follows a whole call")]
    pub fn notification_before(&self, id: u64) -> Option<Value> {
        self.wire.wait(|inbox| match inbox.notifications.is_empty() {
            true => inbox.responses.contains_key(&id.to_string()).then_some(None),
            false => Some(Some(inbox.notifications.remove(0)["params"].take())),
        })
    }

    /// Waits until the server has written `text` to stderr.
    pub fn wait_for_stderr(&self, text: &str) {
        self.wire.wait(|inbox| inbox.stderr.contains(text).then_some(()));
    }
}

impl Drop for Client {
    /// Hangs up as a client does, and waits for the server to leave.
    fn drop(&mut self) {
        self.wire.stdin.lock().take();
        let child = self.child.get_mut();
        if thread::panicking() {
            let _ = child.kill();
        }
        let _ = child.wait();
    }
}

/// A whole JSON-RPC response.
#[derive(Clone, Debug)]
pub struct Response(pub Value);

#[derive(Clone, Debug)]
pub struct Refusal {
    pub message: String,
    pub details: Value,
}

impl Response {
    pub fn is_ok(&self) -> bool {
        self.0["result"]["content"].is_array() && self.0["result"]["isError"] != true
    }

    /// The tool's result, from its text block.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(self.is_ok(), "{:#}", self.0);
        serde_json::from_str(self.0["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
    }

    /// The tool's failure, which must be of this kind.
    #[track_caller]
    pub fn fails(&self, kind: &str) -> Refusal {
        let error = &self.0["result"]["_meta"]["ghidra-guard/error"];
        assert!(self.0["result"]["isError"] == true && error["kind"] == kind, "{:#}", self.0);
        Refusal {
            message: error["message"].as_str().unwrap().to_owned(),
            details: error["details"].clone(),
        }
    }
}

impl Refusal {
    #[track_caller]
    pub fn saying(self, text: &str) -> Self {
        assert!(self.message.contains(text), "no {text:?} in: {}", self.message);
        self
    }
}
