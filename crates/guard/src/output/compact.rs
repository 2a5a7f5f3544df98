//! Leaving out of a result what a model gains nothing from.

use policy::Args;
use serde_json::Value;

use crate::catalog::Spares;

pub(super) fn apply(value: &mut Value, spares: Spares, args: &Args) {
    // The rows of a dry run are all that it is made for.
    let is_dry_run = args.get("dry_run").is_some_and(|value| *value == true);
    if let (Spares::GoodRows, false, Some(Value::Array(rows))) =
        (spares, is_dry_run, value.get_mut("results"))
    {
        rows.retain(|row| row.get("ok").is_none_or(|ok| *ok != true));
    }
    drop_fields(value, spares);
}

fn drop_fields(value: &mut Value, spares: Spares) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            drop_fields(field, spares);
            !field.is_null() && !spares.is_field(name)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_fields(item, spares)),
        _ => {}
    }
}
