//! The focused program's symbols, strings, code and references.

use async_trait::async_trait;
use guard::error::CallError;
use serde_json::json;

use super::lines::{Block, End};
use super::{ALL, Program, failure, lines};
use crate::proxy::translate::address::Address;
use crate::proxy::translate::context::found;
use crate::proxy::translate::source::{
    Code, Edit, Instruction, Instructions, Place, Reference, Source, Symbol, Text,
};

impl Program<'_> {
    async fn function_at(&self, entry: &Address) -> Result<Symbol, CallError> {
        let text = self.text("get_function_by_address", json!({"address": entry})).await?;
        lines::function_detail(&text).ok_or_else(|| failure(&text))
    }

    /// From the entry of the function around `address` to the last address of its body.
    async fn body(&self, address: &Address) -> Result<Vec<Instruction>, CallError> {
        self.rows("disassemble_function", json!({"address": address}), lines::instruction).await
    }

    pub(super) async fn data(&self) -> Result<Vec<Symbol>, CallError> {
        self.rows("list_data_items", json!({"limit": ALL}), lines::data).await
    }

    async fn linked(&self, tool: &str) -> Result<Vec<Symbol>, CallError> {
        self.rows(tool, json!({"limit": ALL}), lines::linked).await
    }

    pub(super) async fn c(&self, function: &Symbol) -> Result<String, CallError> {
        let text = self
            .text("decompile_function_by_address", json!({"address": function.entry()?}))
            .await?;
        // The decompiler starts with an empty line, and no failure does.
        if text.starts_with('\n') { Ok(text + "\n") } else { Err(failure(&text)) }
    }
}

#[async_trait]
impl Source for Program<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    async fn functions(&self, with_external: bool) -> Result<Vec<Symbol>, CallError> {
        if with_external {
            return Err(self.cx.cannot("say which imports are functions; see `list_symbols`"));
        }
        self.rows("list_functions", json!({}), lines::function).await
    }

    async fn symbols(&self, kind: &str) -> Result<Vec<Symbol>, CallError> {
        self.cx.lacks(&["namespace", "source_type"]);
        match kind {
            "import" => self.linked("list_imports").await,
            "export" => self.linked("list_exports").await,
            "data" => self.data().await,
            "function" => self.functions(false).await,
            "class" | "namespace" => {
                self.cx.lacks(&["address", "is_external"]);
                self.cx.falls_short(
                    "lists all that holds symbols: classes, namespaces, libraries and functions",
                );
                let tool = if kind == "class" { "list_classes" } else { "list_namespaces" };
                self.rows(tool, json!({"limit": ALL}), lines::namespace).await
            }
            _ => Err(self.cx.cannot(format!("list symbols of kind `{kind}`"))),
        }
    }

    /// From whole lists, since `+`, `=` and `&` do not survive in the plugin's queries.
    async fn candidates(&self, name: &str, functions: bool) -> Result<Vec<Symbol>, CallError> {
        let all = match functions {
            true => self.functions(false).await?,
            false => [
                self.data().await?,
                self.linked("list_exports").await?,
                self.linked("list_imports").await?,
            ]
            .concat(),
        };
        let is_qualified = |symbol: &Symbol| {
            name.strip_suffix(&symbol.name).is_some_and(|start| start.ends_with("::"))
        };
        if all.iter().all(|symbol| symbol.name != name) && all.iter().any(is_qualified) {
            return Err(self
                .cx
                .cannot("find a name by its namespace; give the bare name or an address"));
        }
        Ok(all)
    }

    async fn strings(&self) -> Result<Vec<Text>, CallError> {
        self.rows("list_strings", json!({"limit": ALL}), lines::string).await
    }

    async fn is_in_memory(&self, address: &Address) -> Result<bool, CallError> {
        let holds = |block: &Block| {
            address.bytes_after(&block.start).and(block.end.bytes_after(address)).is_some()
        };
        Ok(self.blocks().await?.iter().any(holds))
    }

    async fn function_around(&self, address: &Address) -> Result<Symbol, CallError> {
        if let Some(function) = found(self.function_at(address).await)? {
            return Ok(function);
        }
        match self.body(address).await?.first() {
            Some(first) => self.function_at(&first.address).await,
            None => Err(CallError::not_found(format!("no function holds `{address}`"))),
        }
    }

    async fn decompile(&self, function: &Symbol) -> Result<Code, CallError> {
        self.cx.lacks(&["namespace"]);
        let signature = match &function.signature {
            Some(signature) => Some(signature.clone()),
            None => self.function_at(function.entry()?).await?.signature,
        };
        Ok(Code { c: self.c(function).await?, signature })
    }

    async fn instructions(
        &self,
        place: &Place,
        count: usize,
        with_bytes: bool,
    ) -> Result<Instructions, CallError> {
        if with_bytes {
            return Err(self
                .cx
                .cannot("show the bytes of instructions; leave `include_bytes` out"));
        }
        let body = found(self.body(&place.address).await)?;
        let mut listed = body.ok_or_else(|| self.cx.cannot("disassemble outside a function"))?;
        listed.retain(|instruction| instruction.address.bytes_after(&place.address).is_some());
        let has_more = Some(listed.len() > count).filter(|more| *more || place.function.is_some());
        if has_more.is_none() {
            self.cx.lacks(&["truncated"]);
            self.cx.falls_short("lists no further than the end of the function");
        }
        listed.truncate(count);
        Ok(Instructions { listed, has_more })
    }

    async fn references_to(&self, address: &Address) -> Result<Vec<Reference>, CallError> {
        let sources = self
            .rows("get_xrefs_to", json!({"address": address, "limit": ALL}), lines::source)
            .await?;
        let reference = |End { address: from_address, function, ref_type }| Reference {
            from_address,
            to_address: address.to_string(),
            ref_type,
            from_function: function,
        };
        Ok(sources.into_iter().map(reference).collect())
    }

    /// The plugin tells those of one instruction at a time.
    async fn references_from(&self, place: &Place) -> Result<Vec<Reference>, CallError> {
        let (function, sources) = match &place.function {
            Some(function) => {
                let body = self.body(&place.address).await?.into_iter();
                (Some(function.clone()), body.map(|instruction| instruction.address).collect())
            }
            None => {
                (found(self.function_around(&place.address).await)?, vec![place.address.clone()])
            }
        };
        let mut references = Vec::new();
        for source in sources {
            let args = json!({"address": source, "limit": ALL});
            let ends = self.rows("get_xrefs_from", args, lines::destination).await?;
            references.extend(ends.into_iter().map(|End { address, ref_type, .. }| Reference {
                from_address: source.to_string(),
                to_address: address,
                ref_type,
                from_function: function.as_ref().map(|function| function.name.clone()),
            }));
        }
        Ok(references)
    }

    async fn edit(&self, edit: &Edit) -> Result<String, CallError> {
        self.cx
            .warn("not_saved", "GhidraMCP does not save; edits last once the user saves in Ghidra");
        self.apply(edit).await
    }
}
