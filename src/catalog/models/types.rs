//! Results about data types.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::ErrorKind;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeSummary {
    pub name: String,
    pub path: String,
    pub kind: String,
    pub size: i64,
    pub category: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub types: Vec<TypeSummary>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeField {
    pub offset: usize,
    pub size: i64,
    pub r#type: String,
    pub name: Option<String>,
    pub comment: Option<String>,
    pub bitfield: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct EnumMember {
    pub name: String,
    pub value: i64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeDetail {
    pub name: String,
    pub path: String,
    pub kind: String,
    pub size: i64,
    pub category: String,
    pub description: Option<String>,
    pub packed: Option<bool>,
    pub fields: Option<Vec<TypeField>>,
    pub members: Option<Vec<EnumMember>>,
    pub base_type: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeLookup {
    pub target: String,
    pub ok: bool,
    pub r#type: Option<TypeDetail>,
    pub error: Option<String>,
    pub error_kind: Option<ErrorKind>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TypeInfoBatch {
    pub program: String,
    pub total: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub results: Vec<TypeLookup>,
}
