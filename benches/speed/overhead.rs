//! What a guard adds to an allowed call, in front of a server that answers at once.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::World;
use crate::times::{Figure, Samples, compare, timed};

/// Makes the benchmark's own program act as the server.
pub const AS_UPSTREAM: &str = "upstream";

struct Case {
    name: &'static str,
    size: usize,
    calls: usize,
    /// How many calls a server gets in a row. After another's turn, it finds the CPU's caches cold.
    in_a_row: usize,
}

const CASES: [Case; 3] = [
    Case { name: "Added to a 2 kB result, in turns", size: 2_000, calls: 3_000, in_a_row: 1 },
    Case { name: "Added to a 2 kB result, in a row", size: 2_000, calls: 3_000, in_a_row: 100 },
    Case { name: "Added to a 1 MB result", size: 1_000_000, calls: 100, in_a_row: 1 },
];
const LINE: &str = "  if (iVar1 != 0) { puts(\"wrong\"); return FUN_00401136(param_1 + 8); }\n";
/// The default policy, but with room for the whole result, which the peer does not cut either.
const POLICY: &str = "version = 1\nextends = 'default'\n[output]\nmax_chars = 2000000\n";
const PROFILE: &str = "version = 1\nname = 'coder'\nplain = ['size']\neffects.read = ['code']\n";

pub fn measure() {
    let world = World::without_ghidra();
    let (policy, profile) = (world.write("policy.toml", POLICY), world.write("p.toml", PROFILE));
    let upstream = env::current_exe().unwrap();
    let mut ours = world.command(&["proxy", "--policy"]);
    ours.arg(policy).arg("--profile").arg(profile).arg("--").arg(&upstream);
    let theirs = env::var_os("AGENTGUARD").map(|program| {
        let mut theirs = Command::new(program);
        theirs
            .current_dir(&world.workspace)
            .args(["run", "--audit-log", "log", "--"])
            .arg(&upstream);
        theirs
    });
    let commands = [Command::new(&upstream), ours].into_iter().chain(theirs);
    let mut servers: Vec<_> = commands.map(Server::start).collect();

    let mut added: Vec<Vec<Figure>> = servers.iter().map(|_| Vec::new()).collect();
    for Case { name, size, calls, in_a_row } in CASES {
        let mut times = vec![Vec::new(); servers.len()];
        // Taking turns spreads the machine's moods evenly.
        for _ in 0..calls / in_a_row {
            for (server, times) in servers.iter_mut().zip(&mut times) {
                times.extend((0..in_a_row).map(|_| server.time(size)));
            }
        }
        let direct = times[0].iter().copied().collect::<Samples>().at(0.5);
        for (figures, times) in added.iter_mut().zip(times) {
            figures.push((name.to_owned(), times.iter().map(|time| time - direct).collect()));
        }
    }
    compare(&added[1], "agentguard-mcp", added.get(2).map(Vec::as_slice));
    let logged = |record: &&Value| record["event"] == "outcome" && record["ok"] == true;
    assert!(world.log().iter().filter(logged).count() >= CASES.iter().map(|case| case.calls).sum());
    assert!(added.len() < 3 || fs::metadata(world.workspace.join("log")).unwrap().len() > 0);
}

/// A client that does no work of its own while the clock runs.
struct Server {
    child: Child,
    output: BufReader<ChildStdout>,
    line: String,
    next_id: u64,
}

impl Server {
    fn start(mut command: Command) -> Self {
        command.arg(AS_UPSTREAM).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let output = BufReader::with_capacity(1 << 20, child.stdout.take().unwrap());
        let mut server = Self { child, output, line: String::new(), next_id: 1 };
        let client = json!({"name": "benchmark", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        server.request("initialize", hello);
        server.send(&format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
        ));
        server.request("tools/list", json!({}));
        server
    }

    fn send(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> (f64, Value) {
        self.next_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params});
        let request = format!("{request}\n");
        self.line.clear();
        let (time, _) = timed(|| {
            self.send(&request);
            self.output.read_line(&mut self.line).unwrap()
        });
        (time, serde_json::from_str(&self.line).unwrap())
    }

    fn time(&mut self, size: usize) -> f64 {
        let (time, response) =
            self.request("tools/call", json!({"name": "code", "arguments": {"size": size}}));
        assert!(response["result"]["content"][0]["text"] == code(size), "{:.500}", self.line);
        time
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.stdin.take();
        self.child.wait().unwrap();
    }
}

fn code(size: usize) -> String {
    LINE.repeat(size / LINE.len())
}

pub fn serve() {
    let result_of = |size| json!({"content": [{"type": "text", "text": code(size)}]}).to_string();
    let results = CASES.map(|Case { size, .. }| (size, result_of(size)));
    let schema = json!({"type": "object", "properties": {"size": {"type": "integer"}}});
    let tools = json!({"tools": [{"name": "code", "inputSchema": schema}]}).to_string();
    let server = json!({"name": "coder", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}).to_string();

    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let Some(id) = request.get("id") else { continue };
        let size = &request["params"]["arguments"]["size"];
        let result = match request["method"].as_str().unwrap() {
            "initialize" => &hello,
            "tools/list" => &tools,
            _ => results.iter().find(|(known, _)| size == known).map_or("{}", |(_, result)| result),
        };
        let response = format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{result}}}\n");
        io::stdout().write_all(response.as_bytes()).unwrap();
    }
}
