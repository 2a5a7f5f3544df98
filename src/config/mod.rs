//! What people write down: settings, policies, tokens and tools of their own.

pub mod invocation;
pub mod period;
pub mod post;
pub mod rulebook;
pub mod settings;
pub mod teams;
pub mod tokens;
pub mod user_tools;
