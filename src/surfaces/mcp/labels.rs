//! What an upstream's tool has for the client's own use: titles, icons and `_meta`.

use guard::catalog::{Form, Tool};
use serde::de::DeserializeOwned;

pub(super) fn add(tool: &Tool, definition: &mut rmcp::model::Tool) {
    definition.title = label(tool, "/title").or(definition.title.take());
    definition.icons = label(tool, "/icons").or(definition.icons.take());
    definition.meta = label(tool, "/_meta").or(definition.meta.take());
    if let Some(title) = label(tool, "/annotations/title") {
        definition.annotations.get_or_insert_default().title = Some(title);
    }
}

fn label<T: DeserializeOwned>(tool: &Tool, pointer: &str) -> Option<T> {
    let Form::Published(published) = &tool.form else { return None };
    T::deserialize(published.labels.pointer(pointer)?).ok()
}
