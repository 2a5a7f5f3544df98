//! The agent clients: where their settings are, and what the guard puts there.

mod client;
mod entry;
mod file;
pub mod hooks;
mod registration;

pub use self::client::Client;
pub use self::entry::register;
pub use self::registration::Registration;
