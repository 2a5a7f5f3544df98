//! An MCP client on `/mcp`.

use super::*;
use crate::support::Response;
use crate::support::web::Connection;

pub struct Agent {
    /// With the headers of its session.
    pub visitor: Visitor,
    era: Era,
    /// What its user answers to every question. None for a client that cannot ask.
    decision: Option<&'static str>,
}

pub fn speaking_mcp(visitor: &Visitor) -> Visitor {
    let visitor = visitor.with("Accept", "application/json, text/event-stream");
    visitor.with("Content-Type", "application/json")
}

pub fn message(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

impl Agent {
    pub fn new(visitor: &Visitor, era: Era) -> Self {
        Self::answering(visitor, era, None)
    }

    pub fn answering(visitor: &Visitor, era: Era, decision: Option<&'static str>) -> Self {
        let version = if era == Era::Legacy { "2025-11-25" } else { "2026-07-28" };
        let visitor = speaking_mcp(visitor).with("MCP-Protocol-Version", version);
        let mut agent = Self { visitor, era, decision };
        if era == Era::Legacy {
            let hello = json!({
                "protocolVersion": version,
                "capabilities": agent.capabilities(),
                "clientInfo": {"name": "suite", "version": "1"},
            });
            let welcome = agent.visitor.post("/mcp", message("initialize", hello));
            let session = welcome.header("mcp-session-id").unwrap_or_else(|| panic!("{welcome:?}"));
            agent.visitor = agent.visitor.with("Mcp-Session-Id", session);
            let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
            agent.visitor.post("/mcp", ready.to_string()).is(202);
        }
        agent
    }

    fn capabilities(&self) -> Value {
        self.decision.map_or(json!({}), |_| json!({"elicitation": {"form": {}}}))
    }

    fn decide(&self) -> Value {
        json!({"action": "accept", "content": {"decision": self.decision.unwrap()}})
    }

    /// The status that a request in its session gets.
    pub fn ping(&self) -> u16 {
        self.visitor.post("/mcp", message("ping", json!({}))).status
    }

    /// Sends a request, and leaves its answer to be read.
    pub fn begin(&self, method: &str, mut params: Value) -> Connection {
        let mut visitor = self.visitor.with("Mcp-Method", method);
        if let Some(name) = params["name"].as_str() {
            visitor = visitor.with("Mcp-Name", name);
        }
        if self.era == Era::Stateless {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": self.capabilities(),
                "io.modelcontextprotocol/clientInfo": {"name": "suite", "version": "1"},
            });
        }
        visitor.begin("POST", "/mcp", message(method, params))
    }

    pub fn request(&self, method: &str, params: Value) -> Response {
        let mut stream = self.begin(method, params);
        let start = stream.start_of_answer();
        if start.header("content-type") != Some("text/event-stream") {
            return Response(serde_json::from_str(&start.body).unwrap_or(json!(start.body)));
        }
        loop {
            let event = stream.chunk().expect("the stream ended without a result");
            let Some(data) = event.lines().find_map(|line| line.strip_prefix("data:")) else {
                continue;
            };
            let sent: Value = serde_json::from_str(data).unwrap();
            match sent["method"].as_str() {
                None => return Response(sent),
                Some("elicitation/create") => {
                    let answer =
                        json!({"jsonrpc": "2.0", "id": sent["id"], "result": self.decide()});
                    self.visitor.post("/mcp", answer.to_string()).is(202);
                }
                Some(_) => {}
            }
        }
    }

    /// Calls a tool, and calls again with its user's answer when the server wants input.
    pub fn call(&self, tool: &str, args: Value) -> Response {
        let mut params = json!({"name": tool, "arguments": args});
        let response = self.request("tools/call", params.clone());
        let Some(state) = response.0["result"].get("requestState") else { return response };
        params["requestState"] = state.clone();
        params["inputResponses"] = json!({"approval": self.decide()});
        self.request("tools/call", params)
    }
}
