//! One way to call tools, whichever surface it goes through.

use super::*;
use crate::support::{Client, Response};

pub enum Surface {
    Stdio(Client),
    Mcp(Agent),
    /// With what comes before the tool's name in the path.
    Plain(Visitor, &'static str),
}

/// A result, or the kind and message of a failure.
pub type Outcome = Result<Value, (String, String)>;

impl Surface {
    pub fn over_http(daemon: &Daemon) -> [Self; 4] {
        let visitor = daemon.visitor(KEY);
        let [legacy, stateless] = ERAS.map(|era| Self::Mcp(Agent::new(&visitor, era)));
        [legacy, stateless, Self::Plain(visitor.clone(), "/api/"), Self::Plain(visitor, "/")]
    }

    pub fn call(&self, tool: &str, args: &Value) -> Outcome {
        let of_mcp = |response: Response| match response.0["result"]["isError"] == true {
            true => Err(failure(&response.0["result"]["_meta"]["ghidra-guard/error"])),
            false => Ok(response.ok()),
        };
        match self {
            Self::Stdio(client) => of_mcp(client.call(tool, args.clone())),
            Self::Mcp(agent) => of_mcp(agent.call(tool, args.clone())),
            Self::Plain(visitor, start) => {
                outcome(&visitor.post(&format!("{start}{tool}"), args.to_string()))
            }
        }
    }
}

fn failure(error: &Value) -> (String, String) {
    (text(&error["kind"]).to_owned(), text(&error["message"]).to_owned())
}

pub fn outcome(answer: &Answer) -> Outcome {
    if answer.status == 200 {
        return Ok(answer.is(200));
    }
    let (kind, message) = failure(&answer.is(answer.status)["error"]);
    let status = match kind.as_str() {
        "bad_argument" => 400,
        "denied" | "approval_required" => 403,
        "not_found" => 404,
        "busy" => 409,
        "too_large" => 413,
        "invalid_arguments" => 422,
        "rate_limited" => 429,
        _ => 500,
    };
    assert_eq!(answer.status, status, "{kind}: {message}");
    Err((kind, message))
}
