//! What a tool is.

use std::sync::{Arc, LazyLock};

use guard::catalog::{Also, Spares, Tool as Declared, Uploads};
use guard::error::CallError;
use policy::Effect;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::project::{Context, Runner};

/// A struct whose name, doc comment and fields are the tool's name, description and arguments. The
/// types of the fields tell the guard what a call does.
pub trait Tool: DeserializeOwned + JsonSchema + Send {
    /// Every field is always sent, in the order written.
    type Output: JsonSchema + Serialize;

    /// Whether the result names every program, so that denied ones must be left out.
    const LISTS_PROGRAMS: bool = false;

    /// The folder whose files the result names, of which denied ones must be left out too.
    const LISTS_FILES: Option<Uploads> = None;

    /// What `serve --compact` leaves out of the result, beside nulls.
    const SPARES: Spares = Spares::Nothing;

    /// Whether it runs the code of the program that it reads, which a policy calls `compute`.
    const EMULATES: bool = false;

    fn run(self, cx: &Context) -> impl Future<Output = Result<Self::Output, CallError>> + Send;
}

/// A result whose shape follows an argument that is one value or a list.
#[derive(JsonSchema, Serialize)]
#[serde(untagged)]
pub enum OneOrBatch<One, Batch> {
    One(One),
    Batch(Batch),
}

/// A tool as the guard knows it, and what runs it.
pub type Entry = (Declared, Runner);

pub fn entry<T: Tool>() -> Entry {
    let mut declared = declared::<T, T::Output>();
    declared.lists_programs = T::LISTS_PROGRAMS;
    declared.lists_files = T::LISTS_FILES;
    declared.spares = T::SPARES;
    declared.also.extend(T::EMULATES.then(|| Also::always(Effect::Compute)));
    (declared, |cx| Box::pin(async { cx.reply(cx.permit().parse::<T>()?.run(cx).await?) }))
}

pub(super) fn declared<Arguments: JsonSchema, Output: JsonSchema>() -> Declared {
    let returns = Some(Arc::new(LazyLock::new(result_schema::<Output> as fn() -> Schema)));
    Declared { returns, ..Declared::of::<Arguments>() }
}

fn result_schema<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    T::json_schema(
        &mut settings.with(|settings| settings.inline_subschemas = true).into_generator(),
    )
}
