//! `run_code`, `describe_tools` and `--tools`. Only `on_ghidra` needs Ghidra.

mod describing;
mod judging;
mod limits;
mod on_ghidra;
mod surfaces;

use serde_json::{Value, json};

use crate::support::{Client, Response};

/// Calls that change something without Ghidra.
const UPLOAD: &str =
    "def upload(name): return upload_binary(filename=name, content_base64='AAEC')\n";

fn run(client: &Client, code: &str) -> Response {
    client.call("run_code", json!({"code": code}))
}

#[track_caller]
fn result(client: &Client, code: &str) -> Value {
    run(client, code).ok()["result"].take()
}
