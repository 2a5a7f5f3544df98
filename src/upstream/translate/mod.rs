//! Our tools, answered through an upstream's.

use super::Session;
use crate::call::Reply;
use crate::error::{CallError, ErrorKind};
use crate::guard::Permit;

pub fn offered(_profile: &str) -> Option<&'static [&'static str]> {
    None
}

pub(super) async fn run(
    _profile: &str,
    _permit: &Permit,
    _session: &Session<'_>,
) -> Result<Reply, CallError> {
    Err(CallError::new(ErrorKind::Unsupported, "this upstream cannot be translated"))
}
