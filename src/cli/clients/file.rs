//! Reading a client's settings, and editing them so that the rest of the file stays as it is.

use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;
use std::{fs, io};

use guard::store;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstNode, CstObject, CstRootNode};
use policy::text::quoted;
use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, value};

/// A file that is absent or empty reads as null.
pub(super) fn read_json(file: &Path) -> Result<Value, String> {
    let document = match fs::read_to_string(file) {
        Ok(text) => parse_json(text.trim_start_matches('\u{feff}')),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Value::Null),
        Err(error) => Err(error.to_string()),
    };
    let settings = document.map(|document| document.to_serde_value().unwrap_or_default());
    settings.map_err(|why| format!("could not read {}: {why}", named(file)))
}

pub(super) fn edit_json(
    file: &Path,
    edit: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<(), String> {
    edit_text(file, |text| {
        let document = parse_json(text)?;
        edit(&document.object_value_or_create().ok_or("it is not a JSON object")?)?;
        Ok(document.to_string())
    })
}

pub(super) fn edit_toml(
    file: &Path,
    edit: impl FnOnce(&mut Item) -> Result<(), String>,
) -> Result<(), String> {
    edit_text(file, |text| {
        let mut document: DocumentMut =
            text.parse().map_err(|error| format!("it is not TOML: {error}"))?;
        edit(document.as_item_mut())?;
        let new = document.to_string();
        Ok(if text.contains("\r\n") {
            new.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            new
        })
    })
}

/// The object under `key`, which is created if need be.
pub(super) fn object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    parent.object_value_or_create(key).ok_or(format!("its `{key}` is not an object"))
}

pub(super) fn string(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

/// The table at the end of `keys`, which is created if need be.
pub(super) fn table<'a>(
    mut item: &'a mut Item,
    keys: &[&str],
) -> Result<&'a mut dyn TableLike, String> {
    let fault = || format!("its {} is not a table", quoted(keys.join(".")));
    for key in keys {
        let mut without_header = Table::new();
        without_header.set_implicit(true);
        // A table cannot be put inside an inline one.
        let empty = if item.is_table() { without_header.into() } else { value(InlineTable::new()) };
        item = item.as_table_like_mut().ok_or_else(fault)?.entry(key).or_insert(empty);
    }
    item.as_table_like_mut().ok_or_else(fault)
}

pub(super) fn named(file: &Path) -> String {
    quoted(file.to_string_lossy())
}

fn parse_json(text: &str) -> Result<CstRootNode, String> {
    CstRootNode::parse(
        text,
        &ParseOptions { allow_missing_commas: false, ..ParseOptions::default() },
    )
    .map_err(|error| format!("it is not JSON: {error}"))
}

/// Replaces the file's text in one step. A link stays a link, and the file keeps its mode and owner.
fn edit_text(file: &Path, edit: impl FnOnce(&str) -> Result<String, String>) -> Result<(), String> {
    let written = match file.canonicalize() {
        Ok(file) => {
            let old = fs::read_to_string(&file).map_err(|error| error.to_string())?;
            let new = edit(old.trim_start_matches('\u{feff}'))?;
            fs::metadata(&file).and_then(|before| {
                store::replace(&file, new.as_bytes())?;
                // Only root can give a file away, and only root has taken it.
                _ = chown(&file, Some(before.uid()), Some(before.gid()));
                fs::set_permissions(&file, before.permissions())
            })
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound && !file.is_symlink() => {
            let new = edit("")?;
            store::private_folder(file.parent().unwrap_or(file))
                .and_then(|()| store::replace(file, new.as_bytes()))
        }
        Err(error) => Err(error),
    };
    written.map_err(|error| error.to_string())
}
