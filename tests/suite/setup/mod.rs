//! `setup` and `doctor`.

mod clients;
mod doctor;
mod fakes;
mod finding;
mod hooks;
mod installing;

use std::process::Output;

use crate::support::{stderr, stdout};

/// All that a command said. It must have ended with `status`, and have said each of `texts`.
#[track_caller]
fn said(output: &Output, status: i32, texts: &[&str]) -> String {
    let said = stdout(output) + &stderr(output);
    assert_eq!(output.status.code(), Some(status), "{said}");
    for text in texts {
        assert!(said.contains(text), "no {text:?} in: {said}");
    }
    said
}
