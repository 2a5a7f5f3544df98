//! The web page for approvers.

use std::sync::Arc;

use crate::settings::Settings;

/// On a request: the name of the approver who sent it. Without one, the routes that need it refuse.
#[derive(Clone, Debug)]
pub struct Approver(pub String);

/// The page at `/console`, and what it calls below `/console/api/`.
pub fn routes(_settings: Arc<Settings>) -> axum::Router {
    axum::Router::new()
}
