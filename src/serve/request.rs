//! What comes with an MCP request.

use rmcp::RoleServer;
use rmcp::model::PaginatedRequestParams;
use rmcp::service::RequestContext;

pub(super) type Context = RequestContext<RoleServer>;
pub(super) type Page = Option<PaginatedRequestParams>;

pub(super) const CLIENT_LABEL: &str = "ghidra-guard/client";
