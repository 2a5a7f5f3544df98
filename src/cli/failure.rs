//! How a command fails.

use std::io;

use guard::error::CallError;
use policy::syntax::Fault;

/// Why a command ends with a status other than 0.
#[derive(Debug)]
pub enum Failure {
    /// Status 1: the call or the check failed.
    Failed(String),
    /// Status 1, and the command has already said why.
    Reported,
    /// Status 2: bad usage or configuration.
    Usage(String),
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        Self::Failed(error.message)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Usage(fault.to_string())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        // A reader such as `head` has seen enough.
        let closed = error.kind() == io::ErrorKind::BrokenPipe;
        if closed { Self::Reported } else { Self::Failed(error.to_string()) }
    }
}
