//! Places in a policy file, and errors that point at them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::text::{nearest, quoted, visible_lines};

#[derive(Debug)]
pub struct Source {
    /// A file's path, or the name of a shipped policy.
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Spot {
    pub(super) source: Arc<Source>,
    pub(super) span: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Spotted<T> {
    pub value: T,
    pub spot: Spot,
}

impl Spot {
    pub fn file(&self) -> &str {
        &self.source.name
    }

    pub fn line(&self) -> usize {
        let before = self.source.text.as_bytes().get(..self.span.start).unwrap_or_default();
        memchr::memchr_iter(b'\n', before).count() + 1
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { spot: Some(self.clone()), ..Fault::new(message) }
    }

    /// The fault of writing `typed` where one of `known` belongs.
    pub fn unknown(
        &self,
        what: &str,
        typed: &str,
        known: impl IntoIterator<Item: ToString>,
    ) -> Fault {
        let known: Vec<_> = known.into_iter().map(|name| name.to_string()).collect();
        let fault = self.fault(format!("unknown {what} {}", quoted(typed)));
        match nearest(typed, known.iter().map(String::as_str)) {
            Some(meant) => fault.help(format!("did you mean `{meant}`?")),
            None if known.is_empty() => fault,
            None => fault.help(format!("use one of `{}`", known.join("`, `"))),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub message: String,
    spot: Option<Spot>,
    help: Option<String>,
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), spot: None, help: None }
    }

    /// Points at `spot`, unless it already points somewhere.
    #[must_use]
    pub fn or_at(self, spot: &Spot) -> Self {
        Self { spot: self.spot.or_else(|| Some(spot.clone())), ..self }
    }

    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// The message, then the underlined text and the help. Whoever prints it says how grave it is.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let snippet = self.spot.as_ref().map(|Spot { source, span }| {
            let underline = AnnotationKind::Primary.span(span.clone());
            Snippet::source(&source.text).path(&source.name).annotation(underline)
        });
        let report = Group::with_title(Level::ERROR.no_name().primary_title(&self.message))
            .elements(snippet)
            .elements(self.help.as_ref().map(|help| Level::HELP.message(help)));
        f.write_str(&visible_lines(&Renderer::plain().render(&[report])))
    }
}
