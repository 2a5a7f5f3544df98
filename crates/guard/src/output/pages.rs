//! Saying where the next page starts. It is done here because a cut moves that place.

use policy::Args;
use serde_json::{Map, Value};

pub const NEXT_OFFSET: &str = "next_offset";

/// Whether an object with these fields, or a schema with these properties, is one page of rows.
pub fn is_page(fields: &Map<String, Value>) -> bool {
    fields.contains_key("total") && fields.contains_key("returned")
}

/// Gives `next_offset` to each page in `value` after which more rows follow.
pub(super) fn mark(value: &mut Value, args: &Args) {
    match value {
        Value::Object(page) if is_page(page) => {
            let count = |fields: &Args, name| fields.get(name).and_then(Value::as_u64).unwrap_or(0);
            let returned = count(page, "returned");
            let next = count(args, "offset").saturating_add(returned);
            page.shift_remove(NEXT_OFFSET);
            // After an empty page, the same call again would never end.
            if returned > 0 && next < count(page, "total") {
                let before = page.keys().take_while(|name| *name != "returned").count();
                page.shift_insert(before + 1, NEXT_OFFSET.to_owned(), next.into());
            }
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| mark(field, args)),
        Value::Array(items) => items.iter_mut().for_each(|item| mark(item, args)),
        _ => {}
    }
}
