//! What may go on of the `_meta` of an upstream's tools and results.

use serde_json::{Map, Value};

/// Ours could be forged, and the protocol's own are about the connection that they came on.
const NOT_THEIRS: [&str; 2] = ["ghidra-guard/", "io.modelcontextprotocol/"];

/// Leaves only the server's own keys in the `_meta` of `fields`.
pub(super) fn sift(fields: &mut Map<String, Value>) {
    let Some(Value::Object(mut meta)) = fields.remove("_meta") else { return };
    meta.retain(|key, _| !NOT_THEIRS.iter().any(|start| key.to_lowercase().starts_with(start)));
    if !meta.is_empty() {
        fields.insert("_meta".into(), meta.into());
    }
}
