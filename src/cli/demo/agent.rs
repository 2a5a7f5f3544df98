//! The demo's MCP client, which shows each call and its verdict.

use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use guard::error::{CallError, ErrorKind};
use rmcp::model::{
    CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, FormElicitationCapability, Implementation,
};
use rmcp::service::{RequestContext, RunningService};
use rmcp::transport::TokioChildProcess;
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::stage::Stage;
use super::transcript;
use super::transcript::{ALLOWED, ASKED, REFUSED};
use crate::cli::Failure;

pub struct Agent {
    client: RunningService<RoleClient, Approver>,
    server_log: PathBuf,
}

impl Agent {
    pub async fn start(stage: &Stage) -> Result<Self, Failure> {
        let server_log = stage.server_log();
        let serve = stage.command(&["serve", "--policy", "default"]);
        let (server, _) =
            TokioChildProcess::builder(serve).stderr(File::create(&server_log)?).spawn()?;
        let client = Approver.serve(server).await.map_err(|error| lost(error, &server_log))?;
        Ok(Self { client, server_log })
    }

    /// Makes a call that has to succeed.
    pub async fn call<T: DeserializeOwned>(&self, tool: &str, args: Value) -> Result<T, Failure> {
        let started = Instant::now();
        let result = self.send(tool, args).await??;
        let took = match started.elapsed() {
            short if short.as_secs() == 0 => format!("{} ms", short.as_millis()),
            long => format!("{:.1} s", long.as_secs_f64()),
        };
        transcript::verdict(ALLOWED, &took)?;
        serde_json::from_str(&result).map_err(|error| lost(error, &self.server_log))
    }

    /// Makes a call that the guard has to refuse.
    pub async fn attempt(&self, tool: &str, args: Value) -> Result<(), Failure> {
        match self.send(tool, args).await? {
            Err(CallError { kind: ErrorKind::Denied, message, .. }) => {
                transcript::verdict(REFUSED, "before it reached Ghidra")?;
                Ok(transcript::quote_prose(&message)?)
            }
            Err(other) => Err(other.into()),
            Ok(_) => Err(Failure::Failed(format!("the guard did not refuse `{tool}`"))),
        }
    }

    /// The result's text or the tool's failure, unless the server gave neither.
    async fn send(&self, tool: &str, args: Value) -> Result<Result<String, CallError>, Failure> {
        transcript::call(tool, &args)?;
        let args = args.as_object().cloned().unwrap_or_default();
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(args);
        let result = self.client.call_tool(request).await;
        let result = result.map_err(|error| lost(error, &self.server_log))?;

        let text = result.content.first().and_then(|block| block.as_text());
        let text = text.map(|block| block.text.clone()).unwrap_or_default();
        if result.is_error != Some(true) {
            return Ok(Ok(text));
        }
        let error = result.meta.and_then(|meta| meta.get("ghidra-guard/error").cloned());
        let error = error.and_then(|error| serde_json::from_value(error).ok());
        Ok(Err(error.unwrap_or(CallError::new(ErrorKind::Error, text))))
    }

    /// Hangs up, and waits for the server to leave.
    pub async fn leave(self) -> Result<(), Failure> {
        self.client.cancel().await.map(drop).map_err(|error| lost(error, &self.server_log))
    }
}

fn lost(error: impl Display, server_log: &Path) -> Failure {
    let log = fs::read_to_string(server_log).unwrap_or_default();
    Failure::Failed(format!("could not talk to the server: {error}\n{log}").trim_end().to_owned())
}

/// Stands in for the person at the client: shows the question, and allows the call once.
struct Approver;

impl ClientHandler for Approver {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.client_info = Implementation::new("ghidra-guard-demo", env!("CARGO_PKG_VERSION"));
        config.capabilities.elicitation =
            Some(ElicitationCapability::new().with_form(FormElicitationCapability::new()));
        config
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let shown = match &request {
            ElicitRequestParams::FormElicitationParams { message, .. } => {
                transcript::verdict(ASKED, "your client would show this; the demo answers \"once\"")
                    .and_then(|()| transcript::quote(message))
                    .is_ok()
            }
            _ => false,
        };
        Ok(if shown {
            ElicitResult::new(ElicitationAction::Accept).with_content(json!({"decision": "once"}))
        } else {
            ElicitResult::new(ElicitationAction::Decline)
        })
    }
}
