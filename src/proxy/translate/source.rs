//! What an upstream can tell about one program. `None` stands for what it does not tell.

use async_trait::async_trait;
use guard::error::CallError;
use serde::Deserialize;

use super::address::Address;

#[async_trait]
pub trait Source: Send + Sync {
    /// The name that results give the program.
    fn name(&self) -> &str;

    /// The functions in memory by address, and then the imported ones if `with_external`.
    async fn functions(&self, with_external: bool) -> Result<Vec<Symbol>, CallError>;

    /// One kind of `list_symbols`.
    async fn symbols(&self, kind: &str) -> Result<Vec<Symbol>, CallError>;

    /// At least the functions in memory, or else all other symbols, that `name` could mean.
    async fn candidates(&self, name: &str, functions: bool) -> Result<Vec<Symbol>, CallError>;

    async fn strings(&self) -> Result<Vec<Text>, CallError>;

    async fn is_in_memory(&self, address: &Address) -> Result<bool, CallError>;

    /// The function whose body holds `address`, with its signature.
    async fn function_around(&self, address: &Address) -> Result<Symbol, CallError>;

    async fn decompile(&self, function: &Symbol) -> Result<Code, CallError>;

    /// The first `count` instructions at `place`.
    async fn instructions(
        &self,
        place: &Place,
        count: usize,
        with_bytes: bool,
    ) -> Result<Instructions, CallError>;

    async fn references_to(&self, address: &Address) -> Result<Vec<Reference>, CallError>;

    async fn references_from(&self, place: &Place) -> Result<Vec<Reference>, CallError>;

    /// Says what was done.
    async fn edit(&self, edit: &Edit) -> Result<String, CallError>;
}

/// A function, a label, or a namespace.
#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: String,
    pub address: Option<Address>,
    pub namespace: Option<String>,
    pub is_external: Option<bool>,
    pub is_thunk: Option<bool>,
    pub source_type: Option<String>,
    pub signature: Option<String>,
    pub value: Option<String>,
}

impl Symbol {
    pub fn at(name: &str, address: Address) -> Self {
        let is_external = Some(address.is_external());
        Self { name: name.to_owned(), address: Some(address), is_external, ..Self::default() }
    }

    pub fn qualified(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}::{}", self.name),
            None => self.name.clone(),
        }
    }

    pub fn entry(&self) -> Result<&Address, CallError> {
        self.address
            .as_ref()
            .ok_or_else(|| CallError::failed("place a function", "it has no address"))
    }

    /// Whether it only stands for a function that is elsewhere.
    pub fn is_stub(&self) -> bool {
        self.is_thunk == Some(true) || self.is_external == Some(true)
    }
}

/// What a target turned out to be.
pub struct Place {
    pub address: Address,
    /// `address`, `function` or `symbol`.
    pub kind: &'static str,
    pub function: Option<Symbol>,
}

pub struct Text {
    pub address: Address,
    pub value: String,
    /// False if `value` may hold escapes in place of characters.
    pub is_exact: bool,
}

#[derive(Clone)]
pub struct Code {
    pub c: String,
    pub signature: Option<String>,
}

pub struct Instruction {
    pub address: Address,
    pub hex: Option<String>,
    pub text: String,
}

pub struct Instructions {
    pub listed: Vec<Instruction>,
    pub has_more: Option<bool>,
}

#[derive(Clone, Deserialize)]
pub struct Reference {
    /// Not always an address: an export is referred to from `Entry Point`.
    pub from_address: String,
    pub to_address: String,
    #[serde(rename = "type")]
    pub ref_type: String,
    #[serde(rename = "function_name")]
    pub from_function: Option<String>,
}

/// The kinds of edit that some upstream has.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Edit {
    RenameFunction {
        target: String,
        new_name: String,
    },
    RenameVariable {
        function: String,
        variable: String,
        new_name: String,
    },
    RenameData {
        address: String,
        new_name: String,
    },
    SetPrototype {
        target: String,
        prototype: String,
    },
    SetVariableType {
        function: String,
        variable: String,
        r#type: String,
    },
    SetComment {
        address: String,
        comment: String,
        comment_type: String,
    },
    #[serde(other)]
    OfTypes,
}
