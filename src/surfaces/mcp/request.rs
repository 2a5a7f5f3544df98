//! What comes with an MCP request.

use rmcp::RoleServer;
use rmcp::model::PaginatedRequestParams;
use rmcp::service::RequestContext;

pub(in crate::surfaces) type Context = RequestContext<RoleServer>;
pub(in crate::surfaces) type Page = Option<PaginatedRequestParams>;

pub(in crate::surfaces) const CLIENT_LABEL: &str = "ghidra-guard/client";
