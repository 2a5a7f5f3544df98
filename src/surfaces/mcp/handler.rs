//! MCP's requests and results, on any transport.

use std::sync::Arc;

use guard::call::{Caller, Delivery, Transport};
use guard::catalog::{Form, Role, Tool};
use guard::error::{CallError, ErrorKind};
use guard::output::Finished;
use policy::text::{prefix, quoted};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CompleteRequestParams, CompleteResult,
    ContentBlock, CustomRequest, CustomResult, ErrorCode, ErrorData, GetPromptRequestParams,
    GetPromptResponse, Implementation, ListPromptsResult, ListResourceTemplatesResult,
    ListResourcesResult, ListToolsResult, ReadResourceRequestParams, ReadResourceResponse,
    ServerCapabilities, ServerConfig, SubscribeRequestParams, SubscriptionFilter, ToolAnnotations,
    UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{self};
use tokio_util::sync::CancellationToken;

use super::elicit::Retry;
use super::methods::{Methods, protocol_error};
use super::quirks::Quirks;
use super::request::{CLIENT_LABEL, Context, Page};
use super::screen::Ambiguous;
use super::watching::{self, Subscribed};
use super::{labels, running};
use crate::proxy::Change;
use crate::surfaces::Service;
use crate::surfaces::parked::Step;
use crate::tools::{Dialect, Listing, Schemas};

const MAX_LABEL_CHARS: usize = 100;

pub(in crate::surfaces) struct Handler {
    service: Arc<Service>,
    caller: Caller,
    /// Ends with the session, which a long-lived server has many of.
    session: CancellationToken,
    subscribed: Subscribed,
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.session.cancel();
    }
}

impl Handler {
    pub(in crate::surfaces) fn new(service: Arc<Service>, caller: Caller) -> Self {
        Self {
            service,
            caller,
            session: CancellationToken::new(),
            subscribed: Subscribed::default(),
        }
    }

    /// A request may carry its own labels, so that one connection can serve several agents.
    fn caller(&self, context: &Context) -> Caller {
        let label = |text: &str| prefix(text, MAX_LABEL_CHARS).to_owned();
        let own = |key| context.meta.get(key).and_then(Value::as_str).map(label);
        let program = context.client_info();
        Caller {
            client: own(CLIENT_LABEL).or(program.as_ref().map(|info| label(&info.name))),
            harness: own("ghidra-guard/harness")
                .or(program.map(|info| label(&format!("{} {}", info.name, info.version)))),
            delivery: Delivery {
                most_bytes: Some(Quirks::of(context).most_bytes),
                is_compact: self.service.is_compact,
            },
            ..attached(context).unwrap_or(&self.caller).clone()
        }
    }

    fn methods<'a>(&'a self, context: &'a Context) -> Methods<'a> {
        Methods { service: &self.service, caller: self.caller(context), context }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        // The handshake cannot wait to learn what an upstream has, so all that it may have is claimed.
        let capabilities = if self.service.upstreams.is_empty() {
            tools.build()
        } else {
            let prompts = tools.enable_prompts().enable_prompts_list_changed().enable_completions();
            let all = prompts.enable_resources().enable_resources_list_changed();
            match self.service.upstreams.iter().any(|upstream| upstream.may_take_subscriptions()) {
                true => all.enable_resources_subscribe().build(),
                false => all.build(),
            }
        };
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(
                env!("CARGO_PKG_NAME"),
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(self.service.instructions())
    }

    async fn list_tools(
        &self,
        _page: Page,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let caller = self.caller(&context);
        // In either era, this is the first request that says who the client is.
        if caller.transport == Transport::Stdio {
            self.service.introduce(&caller);
        }
        let tools = self.service.shown_tools(&caller.who).await.map_err(protocol_error)?;
        let mut listing = Listing::new(Quirks::of(&context).dialect);
        let define = |tool: &Arc<Tool>| definition(tool, &mut listing, caller.delivery.is_compact);
        Ok(ListToolsResult::with_all_items(tools.iter().map(define).collect()))
    }

    /// For rmcp, which holds `Mcp-Param-*` headers against the arguments. Ours ask for none.
    fn get_tool(&self, name: &str) -> Option<rmcp::model::Tool> {
        self.service
            .known_upstream_tool(name)
            .map(|tool| definition(&tool, &mut Listing::new(Dialect::Exact), false))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = self.caller(&context);
        if let Some(Ambiguous(why)) = attached(&context) {
            let error = CallError::new(ErrorKind::InvalidArguments, why);
            self.service.guard.record_malformed(&caller, Some(&request.name), &error);
            return Ok(failure(&error).into());
        }
        let tool = match self.service.tool(&request.name, &caller).await {
            Ok(tool) => tool,
            Err(error) if error.kind == ErrorKind::NotFound => {
                return Err(ErrorData::invalid_params(error.message, None));
            }
            Err(error) => return Ok(failure(&error).into()),
        };

        let retry = Retry { state: request.request_state, responses: request.input_responses };
        let mut args = request.arguments.unwrap_or_default();
        Quirks::of(&context).drop_added(&tool, &mut args);
        Ok(match running::perform(&self.service, &tool, args, caller, &retry, &context).await {
            Step::Done(result) => {
                result.and_then(|done| success(&tool, done)).unwrap_or_else(|e| failure(&e)).into()
            }
            Step::NeedsInput(input) => CallToolResponse::InputRequired(input),
        })
    }

    async fn list_resources(
        &self,
        page: Page,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.methods(&context).list("resources/list", "resources", page).await
    }

    async fn list_resource_templates(
        &self,
        page: Page,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.methods(&context).list("resources/templates/list", "resourceTemplates", page).await
    }

    async fn list_prompts(
        &self,
        page: Page,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.methods(&context).list("prompts/list", "prompts", page).await
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let retry = Retry { state: request.request_state, responses: request.input_responses };
        let fetched = self
            .methods(&context)
            .fetch("resources/read", json!({"uri": request.uri}), &retry)
            .await?;
        Ok(fetched.map_or_else(ReadResourceResponse::InputRequired, ReadResourceResponse::Complete))
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.subscribed.add(&self.methods(&context), request.uri).await
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _: Context,
    ) -> Result<(), ErrorData> {
        self.subscribed.remove(&request.uri);
        Ok(())
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let retry = Retry { state: request.request_state, responses: request.input_responses };
        let params =
            json!({"name": request.name, "arguments": request.arguments.unwrap_or_default()});
        let fetched = self.methods(&context).fetch("prompts/get", params, &retry).await?;
        Ok(fetched.map_or_else(GetPromptResponse::InputRequired, GetPromptResponse::Complete))
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        let params = json!({"ref": request.r#ref, "argument": request.argument, "context": request.context.unwrap_or_default()});
        let fetched =
            self.methods(&context).fetch("completion/complete", params, &Retry::default()).await?;
        Ok(fetched.unwrap_or_default())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Result<CustomResult, ErrorData> {
        let error = CallError::not_found(format!("unknown method {}", quoted(&request.method)));
        self.service.guard.record_malformed(&self.caller(&context), None, &error);
        Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, error.message, None))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (mut changes, peer) = (self.service.changes(), context.peer);
        tokio::spawn(self.session.clone().run_until_cancelled_owned(async move {
            while let Some(change) = next_change(&mut changes).await {
                let sent = match change {
                    Change::Tools => peer.notify_tool_list_changed().await,
                    Change::Prompts => peer.notify_prompt_list_changed().await,
                    Change::Resources => peer.notify_resource_list_changed().await,
                };
                if sent.is_err() {
                    return;
                }
            }
        }));
    }

    /// rmcp leaves out what the capabilities do not claim.
    fn accepted_subscription_filter(
        &self,
        wanted: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(wanted.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let (mut changes, sink) = (self.service.changes(), subscription.sink());
        let methods = self.methods(subscription.request_context());
        let mut updates = std::pin::pin!(watching::serve(&methods, &subscription));
        loop {
            // It fails for a kind of change that the client did not subscribe to.
            let _ = tokio::select! {
                Some(change) = next_change(&mut changes) => match change {
                    Change::Tools => sink.notify_tool_list_changed().await,
                    Change::Prompts => sink.notify_prompt_list_changed().await,
                    Change::Resources => sink.notify_resource_list_changed().await,
                },
                refusal = &mut updates => return Err(refusal),
                () = subscription.cancelled() => return Ok(()),
            };
        }
    }
}

/// What the transport has put on the request or, over HTTP, on the request that carried it.
fn attached<T: Clone + Send + Sync + 'static>(context: &Context) -> Option<&T> {
    let carrier = context.extensions.get::<axum::http::request::Parts>();
    context.extensions.get().or_else(|| carrier?.extensions.get())
}

fn definition(tool: &Tool, listing: &mut Listing, is_compact: bool) -> rmcp::model::Tool {
    let hints = tool.scripted.as_ref().map(|scripted| scripted.hints.clone()).unwrap_or_default();
    let is_read_only = tool.scripted.as_ref().map_or(tool.is_read_only(), |scripted| {
        scripted.read_only && !tool.has_role(Role::Destination)
    });
    let mut annotations = ToolAnnotations::new()
        .read_only(is_read_only)
        .destructive(hints.destructive.unwrap_or(tool.is_destructive() && !is_read_only))
        .idempotent(hints.idempotent.unwrap_or(is_read_only))
        .open_world(tool.is_open_world());
    annotations.title = hints.title;
    let (description, schema) = listing.entry(tool);
    let mut definition = rmcp::model::Tool::new(tool.name.clone(), description, schema);
    definition.output_schema =
        Some(tool.output_schema(is_compact)).filter(|schema| !schema.is_empty()).map(Arc::new);
    definition.annotations = Some(annotations);
    labels::add(tool, &mut definition);
    definition
}

/// Clients show a model either the text or the structured form, so each is complete.
fn success(
    tool: &Tool,
    Finished { mut value, text }: Finished,
) -> Result<CallToolResult, CallError> {
    let mut meta = None;
    let (content, structured) = if matches!(tool.form, Form::Published(_)) {
        let mut take = |key| value.get_mut(key).map(Value::take);
        meta = take("_meta").and_then(|meta| serde_json::from_value(meta).ok());
        let content = take("content").map_or(Ok(Vec::new()), serde_json::from_value);
        let malformed =
            |_| CallError::new(ErrorKind::UpstreamError, "the upstream's result is malformed");
        (content.map_err(malformed)?, take("structuredContent"))
    } else {
        let structured =
            if tool.wraps_result() { Value::from_iter([("result", value)]) } else { value };
        (vec![ContentBlock::text(text)], Some(structured))
    };
    let mut result = CallToolResult::success(content);
    (result.structured_content, result.meta) = (structured, meta);
    Ok(result)
}

fn failure(error: &CallError) -> CallToolResult {
    let kind = error.kind.to_string();
    let is_named = error.message.starts_with(&kind.replace('_', " "));
    let text = if is_named { error.message.clone() } else { format!("{kind}: {error}") };
    let mut result = CallToolResult::error(vec![ContentBlock::text(text)]);
    result.meta.get_or_insert_default().insert("ghidra-guard/error".into(), json!(error));
    result
}

/// A listener that has fallen behind is told that the tools may have changed.
async fn next_change(changes: &mut broadcast::Receiver<Change>) -> Option<Change> {
    match changes.recv().await {
        Err(RecvError::Closed) => None,
        heard => Some(heard.unwrap_or(Change::Tools)),
    }
}
