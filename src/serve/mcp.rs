//! MCP's requests and results, on any transport.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
    CustomResult, ErrorCode, ErrorData, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerCapabilities, ServerConfig, SubscriptionFilter,
    ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Service;
use super::elicit::Elicitor;
use super::screen::Ambiguous;
use crate::call::{Call, Caller, Progress, Work};
use crate::catalog::{Dialect, INSTRUCTIONS, Tool};
use crate::error::{CallError, ErrorKind};
use crate::guard::Visit;
use crate::output::Finished;
use crate::text::{prefix, quoted};

const MAX_LABEL_CHARS: usize = 100;

pub(super) struct Handler {
    service: Arc<Service>,
    caller: Caller,
}

impl Handler {
    pub(super) fn new(service: Arc<Service>, caller: Caller) -> Self {
        Self { service, caller }
    }

    /// A request may carry its own labels, so that one connection can serve several agents.
    fn caller(&self, context: &RequestContext<RoleServer>) -> Caller {
        let label = |text: &str| prefix(text, MAX_LABEL_CHARS).to_owned();
        let own = |key| context.meta.get(key).and_then(Value::as_str).map(label);
        let program = context.client_info();
        Caller {
            client: own("ghidra-guard/client").or(program.as_ref().map(|info| label(&info.name))),
            harness: own("ghidra-guard/harness")
                .or(program.map(|info| label(&format!("{} {}", info.name, info.version)))),
            ..attached(context).unwrap_or(&self.caller).clone()
        }
    }

    /// Calls `notify` after each new policy, if that can change the list, until it fails.
    async fn announce_list_changes(service: &Service, notify: impl AsyncFn() -> bool) {
        let mut policy = service.guard.watch_policy();
        while policy.changed().await.is_ok() && (!service.hides_denied || notify().await) {}
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new(
                env!("CARGO_PKG_NAME"),
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.service.tools(&self.caller(&context).who).await;
        Ok(ListToolsResult::with_all_items(tools.iter().map(|tool| definition(tool)).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = self.caller(&context);
        if let Some(Ambiguous(why)) = attached(&context) {
            let error = CallError::new(ErrorKind::InvalidArguments, why);
            self.service.guard.record_malformed(&caller, Some(&request.name), &error);
            return Ok(failure(&error).into());
        }
        let tool = self.service.tool(&request.name, &caller).await;
        let tool = tool.map_err(|unknown| ErrorData::invalid_params(unknown.message, None))?;

        let elicitor = Elicitor::new(&request, &context);
        let (progress, reported) = watch::channel(Progress::default());
        let on_progress = Arc::new(move |latest| _ = progress.send_replace(latest));
        let work = Work { cancel: context.ct.clone(), on_progress: Some(on_progress) };
        let call = Call::new(request.arguments.unwrap_or_default());
        let result = tokio::select! {
            biased;
            result = self.service.call(&tool, call, Visit { caller, asker: &elicitor, work }) => result,
            never = send_progress(&context, reported) => never,
        };
        Ok(match (result, elicitor.deferred()) {
            (Ok(finished), _) => success(&tool, finished).into(),
            (Err(_), Some(question)) => CallToolResponse::InputRequired(question),
            (Err(error), None) => failure(&error).into(),
        })
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let error = CallError::not_found(format!("unknown method {}", quoted(&request.method)));
        self.service.guard.record_malformed(&self.caller(&context), None, &error);
        Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, error.message, None))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (service, peer) = (Arc::clone(&self.service), context.peer);
        if service.hides_denied {
            tokio::spawn(async move {
                let notify = async move || peer.notify_tool_list_changed().await.is_ok();
                Self::announce_list_changes(&service, notify).await;
            });
        }
    }

    fn accepted_subscription_filter(
        &self,
        _wanted: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let sink = subscription.sink().clone();
        let notify = async move || sink.notify_tool_list_changed().await.is_ok();
        tokio::select! {
            () = Self::announce_list_changes(&self.service, notify) => {}
            () = subscription.cancelled() => {}
        }
        Ok(())
    }
}

/// What the transport has put on the request or, over HTTP, on the request that carried it.
fn attached<T: Clone + Send + Sync + 'static>(context: &RequestContext<RoleServer>) -> Option<&T> {
    let carrier = context.extensions.get::<axum::http::request::Parts>();
    context.extensions.get().or_else(|| carrier?.extensions.get())
}

fn definition(tool: &Tool) -> rmcp::model::Tool {
    let annotations = ToolAnnotations::new()
        .read_only(tool.is_read_only())
        .destructive(tool.is_destructive())
        .idempotent(tool.is_read_only())
        .open_world(tool.is_open_world());
    let schema = tool.input_schema(Dialect::Portable);
    let mut definition =
        rmcp::model::Tool::new(tool.name.clone(), tool.description.clone(), schema);
    definition.output_schema = Some(Arc::new(tool.output_schema()));
    definition.annotations = Some(annotations);
    definition
}

/// Clients show a model either the text or the structured form, so each is complete.
fn success(tool: &Tool, Finished { value, text }: Finished) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content =
        Some(if tool.wraps_result() { Value::from_iter([("result", value)]) } else { value });
    result
}

fn failure(error: &CallError) -> CallToolResult {
    let kind = error.kind.to_string();
    let is_named = error.message.starts_with(&kind.replace('_', " "));
    let text = if is_named { error.message.clone() } else { format!("{kind}: {error}") };
    let mut result = CallToolResult::error(vec![ContentBlock::text(text)]);
    result.meta.get_or_insert_default().insert("ghidra-guard/error".into(), json!(error));
    result
}

/// MCP wants one number that only rises, but Ghidra's steps each start anew. So the number counts
/// reports, and the message says how far the step is.
async fn send_progress(
    context: &RequestContext<RoleServer>,
    mut reported: watch::Receiver<Progress>,
) -> ! {
    if let Some(token) = context.meta.get_progress_token() {
        let mut count = 0.0;
        while reported.changed().await.is_ok() {
            count += 1.0;
            let message = reported.borrow_and_update().to_string();
            let notification =
                ProgressNotificationParam::new(token.clone(), count).with_message(message);
            // A client that has gone learns nothing from it anyway.
            let _ = context.peer.notify_progress(notification).await;
        }
    }
    std::future::pending().await
}
