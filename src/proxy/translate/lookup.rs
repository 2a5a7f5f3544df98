//! What a caller means by a name or an address. An upstream is only ever given the address, since
//! each has its own idea of names: the first match, or none without the namespace.

use guard::error::CallError;
use policy::text::quoted;

use super::address::Address;
use super::context::{Context, found};
use super::source::{Place, Source, Symbol};

const CANDIDATES_SHOWN: usize = 10;

pub struct Lookup<'a> {
    program: &'a dyn Source,
    /// Where to warn of an ambiguous name. Without it, that is an error.
    reader: Option<&'a Context<'a>>,
}

impl<'a> Lookup<'a> {
    pub fn for_reading(cx: &'a Context<'a>, program: &'a dyn Source) -> Self {
        Self { program, reader: Some(cx) }
    }

    pub fn for_writing(program: &'a dyn Source) -> Self {
        Self { program, reader: None }
    }

    /// A function, by its entry address or its name.
    pub async fn function(&self, text: &str) -> Result<Symbol, CallError> {
        if let Some(function) = self.named(text, true).await? {
            return Ok(function);
        }
        if let Some(address) = Address::parse(text)
            && let Some(around) = found(self.program.function_around(&address).await)?
        {
            let entry = around.entry()?;
            if entry.is(&address) {
                return Ok(around);
            }
            let (text, name) = (quoted(text), quoted(&around.name));
            return Err(CallError::not_found(format!(
                "no function starts at {text}; it lies inside {name} at {entry}"
            )));
        }
        Err(CallError::not_found(format!(
            "function not found: {}; see `list_functions`",
            quoted(text)
        )))
    }

    /// An address in memory, a function, or any other symbol.
    pub async fn place(&self, text: &str) -> Result<Place, CallError> {
        if let Some(address) = Address::parse(text)
            && (address.is_external() || self.program.is_in_memory(&address).await?)
        {
            return Ok(Place { address, kind: "address", function: None });
        }
        if let Some(function) = self.named(text, true).await? {
            return Ok(Place {
                address: function.entry()?.clone(),
                kind: "function",
                function: Some(function),
            });
        }
        let address = match (self.named(text, false).await?, Address::in_automatic_name(text)) {
            (Some(symbol), _) => symbol.address,
            (None, Some(spelled)) if self.program.is_in_memory(&spelled).await? => Some(spelled),
            (None, _) => None,
        };
        address.map(|address| Place { address, kind: "symbol", function: None }).ok_or_else(|| {
            let text = quoted(text);
            CallError::not_found(format!(
                "cannot resolve {text}: it is no address in memory, function or symbol"
            ))
        })
    }

    async fn named(&self, text: &str, functions: bool) -> Result<Option<Symbol>, CallError> {
        // It saves the upstream a pass over all its symbols.
        if text.starts_with(|c: char| c.is_ascii_digit()) && Address::parse(text).is_some() {
            return Ok(None);
        }
        let all = self.program.candidates(text, functions).await?;
        let mut meant: Vec<_> =
            all.iter().filter(|symbol| is_named(symbol, text, str::to_owned)).collect();
        if meant.is_empty() && functions {
            meant = all.iter().filter(|symbol| is_named(symbol, text, str::to_lowercase)).collect();
        }
        let meant = without_stubs(meant);
        if let [_, _, ..] = meant.as_slice() {
            let choices = format!("{} is ambiguous: {}", quoted(text), list(&meant));
            let Some(cx) = self.reader else {
                return Err(CallError::bad_argument(format!("{choices}; give an address")));
            };
            cx.warn(
                "ambiguous_name",
                format!("{choices}; the first was used, give an address for another"),
            );
        }
        Ok(meant.first().copied().cloned())
    }
}

/// Whether `text` is the name with none, some or all of its namespaces, once both are folded.
fn is_named(symbol: &Symbol, text: &str, fold: fn(&str) -> String) -> bool {
    let (full, text) = (fold(&format!("::{}", symbol.qualified())), fold(text));
    let is_whole = text.len() >= symbol.name.len();
    symbol.address.is_some()
        && if text.starts_with("::") {
            full == text
        } else {
            is_whole && full.ends_with(&format!("::{text}"))
        }
}

/// Symbols of one name, by address. A function counts as one with the stubs that lead to it.
pub fn without_stubs(mut symbols: Vec<&Symbol>) -> Vec<&Symbol> {
    symbols.sort_by_key(|symbol| &symbol.address);
    symbols.dedup_by_key(|symbol| &symbol.address);
    if symbols.iter().all(|symbol| symbol.is_stub()) {
        symbols.truncate(1);
    } else {
        symbols.retain(|symbol| !symbol.is_stub());
    }
    symbols
}

fn list(symbols: &[&Symbol]) -> String {
    let shown = symbols.iter().take(CANDIDATES_SHOWN);
    let shown = shown.filter_map(|symbol| {
        Some(format!("{} at {}", quoted(symbol.qualified()), symbol.address.as_ref()?))
    });
    let more = symbols.len().checked_sub(CANDIDATES_SHOWN).filter(|more| *more > 0);
    shown.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join(", ")
}
