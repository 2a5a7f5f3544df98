//! The programs that a call names, on whichever server it goes to.

use guard::error::CallError;

use super::context::{Context, Named, Server, only};
use super::source::Source;
use super::{ghidramcp, pyghidra};

/// In the call's order.
pub async fn programs<'a>(
    cx: &'a Context<'a>,
) -> Result<Vec<Named<Box<dyn Source + 'a>>>, CallError> {
    fn boxed<'s>(program: impl Source + 's) -> Box<dyn Source + 's> {
        Box::new(program)
    }
    Ok(match cx.server {
        Server::Pyghidra => {
            let named = pyghidra::Program::all_named(cx).await?.into_iter();
            named.map(|(name, program)| (name, program.map(boxed))).collect()
        }
        Server::GhidraMcp => {
            let program = ghidramcp::Program::focused(cx)?;
            vec![(program.name().to_owned(), Ok(boxed(program)))]
        }
    })
}

pub async fn program<'a>(cx: &'a Context<'a>) -> Result<Box<dyn Source + 'a>, CallError> {
    only(programs(cx).await?)
}
