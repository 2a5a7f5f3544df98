//! A program's symbols, strings and code.

use async_trait::async_trait;
use guard::error::{CallError, ErrorKind};
use policy::text::prefix;
use serde::Deserialize;
use serde_json::json;

use super::program::{ALL, Decompiled, Program, item_failure};
use crate::proxy::translate::address::Address;
use crate::proxy::translate::source::{
    Code, Edit, Instruction, Instructions, Place, Reference, Source, Symbol, Text,
};

/// The upstream cuts a function's name to this length where it labels code.
pub const LABEL_CHARS: usize = 50;
const MOST_INSTRUCTIONS: usize = 200;
const DECOMPILE_SECONDS: u32 = 60;

#[derive(Deserialize)]
struct Found {
    name: String,
    address: String,
    r#type: String,
    namespace: String,
    source: String,
    external: bool,
    #[serde(default)]
    is_thunk: bool,
}

impl From<Found> for Symbol {
    fn from(found: Found) -> Self {
        let namespace = found.namespace.trim_end_matches(" (GhidraClass)");
        Self {
            name: found.name,
            address: Address::parse(&found.address),
            namespace: (namespace != "Global").then(|| namespace.to_owned()),
            is_external: Some(found.external),
            is_thunk: Some(found.is_thunk),
            source_type: Some(found.source),
            ..Self::default()
        }
    }
}

/// The name and entry address in the label that the upstream gives a function's code.
pub fn split_label(label: &str) -> Option<(&str, Address)> {
    let (name, entry) = label.rsplit_once('-')?;
    Some((name, Address::parse(entry)?))
}

impl Program<'_> {
    /// The symbols whose bare or qualified name meets a Python regex, by address.
    async fn search(
        &self,
        regex: &str,
        functions_only: bool,
        keep: impl Fn(&Found) -> bool,
    ) -> Result<Vec<Symbol>, CallError> {
        let args = json!({"query": regex, "functions_only": functions_only, "limit": ALL});
        let found: Vec<Found> = self.ask("search_symbols_by_name", "/symbols", args).await?;
        let mut symbols: Vec<Symbol> = found.into_iter().filter(keep).map(Symbol::from).collect();
        symbols.sort_by(|a, b| (&a.address, &a.name).cmp(&(&b.address, &b.name)));
        Ok(symbols)
    }

    /// The function around `address`. With `references`, also the names of what it uses.
    pub(super) async fn decompiled(
        &self,
        address: &Address,
        references: bool,
    ) -> Result<Decompiled, CallError> {
        let args = json!({
            "name_or_address": [address],
            "timeout_sec": DECOMPILE_SECONDS,
            "include_callees": references,
            "include_strings": references,
        });
        let [decompiled]: [Decompiled; 1] = self.ask("decompile_function", "/result", args).await?;
        decompiled.error.as_deref().map(item_failure).map_or(Ok(decompiled), Err)
    }

    async fn disassemble(
        &self,
        start: &Address,
        count: usize,
        with_bytes: bool,
    ) -> Result<Vec<Instruction>, CallError> {
        let args = json!({"address": start, "count": count, "include_bytes": true});
        let listing: String = self.ask("disassemble", "/listing", args).await?;
        let instruction = |line: &str| {
            let (address, rest) = line.split_once(' ')?;
            let (hex, text) = rest.split_once(' ')?;
            let hex = with_bytes.then(|| hex.to_owned());
            Some(Instruction { address: Address::parse(address)?, hex, text: text.to_owned() })
        };
        let listed = listing.lines().map(instruction).collect::<Option<_>>();
        listed.ok_or_else(|| self.cx.unreadable("disassemble", "a line is no instruction"))
    }
}

#[async_trait]
impl Source for Program<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    async fn functions(&self, with_external: bool) -> Result<Vec<Symbol>, CallError> {
        self.search(".*", !with_external, |found| found.r#type == "Function").await
    }

    async fn symbols(&self, kind: &str) -> Result<Vec<Symbol>, CallError> {
        #[derive(Deserialize)]
        struct Linked {
            name: String,
            address: Option<Address>,
            library: Option<String>,
        }

        let (tool, part, lacking) = match kind {
            "import" => ("list_imports", "/imports", ["address", "source_type"]),
            "export" => ("list_exports", "/exports", ["namespace", "source_type"]),
            "function" => return self.functions(true).await,
            "label" => {
                self.cx.falls_short("leaves out automatic labels such as `DAT_00402000`");
                return self.search(".*", false, |found| found.r#type == "Label").await;
            }
            _ => return Err(self.cx.cannot(format!("list symbols of kind `{kind}`"))),
        };
        self.cx.lacks(&lacking);
        let linked: Vec<Linked> = self.ask(tool, part, json!({"limit": ALL})).await?;
        let symbol = |Linked { name, address, library }| Symbol {
            name,
            address,
            is_external: Some(library.is_some()),
            namespace: library,
            ..Symbol::default()
        };
        Ok(linked.into_iter().map(symbol).collect())
    }

    async fn candidates(&self, name: &str, functions: bool) -> Result<Vec<Symbol>, CallError> {
        let regex = format!("(^|::){}$", regex::escape(name.trim_start_matches("::")));
        self.search(&regex, functions, |_| true).await
    }

    async fn strings(&self) -> Result<Vec<Text>, CallError> {
        #[derive(Deserialize)]
        struct Row {
            address: Address,
            value: String,
        }

        let rows: Vec<Row> = self
            .ask_index("search_strings", "/strings", json!({"query": "", "limit": ALL}))
            .await?;
        Ok(rows
            .into_iter()
            .map(|Row { address, value }| Text { address, value, is_exact: true })
            .collect())
    }

    async fn is_in_memory(&self, address: &Address) -> Result<bool, CallError> {
        // Unlike reading, this also works where memory has no content, as in `.bss`.
        match self.disassemble(address, 1, false).await {
            Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::BadArgument) => {
                Ok(false)
            }
            answer => answer.map(|_| true),
        }
    }

    async fn function_around(&self, address: &Address) -> Result<Symbol, CallError> {
        let decompiled = self.decompiled(address, false).await?;
        let unreadable = |why| self.cx.unreadable("decompile_function", why);
        let (name, entry) =
            split_label(&decompiled.name).ok_or_else(|| unreadable("it names no function"))?;
        let end = if prefix(name, LABEL_CHARS - 1) == name { "$" } else { "" };
        let namesakes =
            self.search(&format!("^{}{end}", regex::escape(name)), true, |_| true).await?;
        let function =
            namesakes.into_iter().find(|function| function.address.as_ref() == Some(&entry));
        let function = function.ok_or_else(|| {
            CallError::not_found(format!("no function in memory holds `{address}`"))
        })?;
        let signature = decompiled.signature();
        *self.just_decompiled.lock() = Some(decompiled);
        Ok(Symbol { signature, ..function })
    }

    async fn decompile(&self, function: &Symbol) -> Result<Code, CallError> {
        let entry = function.entry()?;
        let is_of_it =
            |kept: &Decompiled| split_label(&kept.name).is_some_and(|(_, at)| at == *entry);
        let kept = self.just_decompiled.lock().take().filter(is_of_it);
        let decompiled = match kept {
            Some(kept) => kept,
            None => self.decompiled(entry, false).await?,
        };
        match decompiled.signature() {
            Some(signature) => Ok(Code { c: decompiled.code, signature: Some(signature) }),
            // The decompiler's complaint stands where the code would.
            None if decompiled.code.is_empty() => Err(item_failure("the decompiler gave no code")),
            None => Err(item_failure(&decompiled.code)),
        }
    }

    async fn instructions(
        &self,
        place: &Place,
        count: usize,
        with_bytes: bool,
    ) -> Result<Instructions, CallError> {
        let mut listed =
            self.disassemble(&place.address, MOST_INSTRUCTIONS.min(count + 1), with_bytes).await?;
        if let Some(last) = listed.get(MOST_INSTRUCTIONS - 1) {
            let from_last = self.disassemble(&last.address, 2, with_bytes).await?;
            listed.extend(from_last.into_iter().skip(1));
        }
        if place.function.is_some() {
            self.cx.falls_short(
                "does not say where a function ends, so the listing ends where the next begins",
            );
            let mut entries =
                self.functions(false).await?.into_iter().filter_map(|function| function.address);
            let next = entries.find(|entry| *entry > place.address);
            listed
                .retain(|instruction| next.as_ref().is_none_or(|next| instruction.address < *next));
        }
        let has_more = Some(listed.len() > count);
        listed.truncate(count);
        Ok(Instructions { listed, has_more })
    }

    async fn references_to(&self, address: &Address) -> Result<Vec<Reference>, CallError> {
        self.incoming(address).await
    }

    async fn references_from(&self, place: &Place) -> Result<Vec<Reference>, CallError> {
        let refusal =
            || self.cx.cannot("list the references from one address; give a function's name");
        self.outgoing(place.function.as_ref().ok_or_else(refusal)?).await
    }

    async fn edit(&self, edit: &Edit) -> Result<String, CallError> {
        self.apply(edit).await
    }
}
