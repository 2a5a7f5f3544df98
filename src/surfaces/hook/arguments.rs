//! Which arguments of a client's own tool may name a file: all but those known to be only text.

use policy::Args;
use serde_json::Value;

/// What to write, say or leave out, by names in lower case and without `_`.
const TEXT: &str = "activeform body comment content contents description exclude excludepattern \
    excludepatterns explanation fact filetext header ignore inserttext instruction instructions \
    justification label message newsource newstr newstring newtext objective oldstr oldstring \
    oldtext plan prompt query question reason regex step subject summary text thought title";

/// Talk with the user, whatever shape it has.
const TALK: [&str; 3] = ["answers", "questions", "todos"];

/// Globs that choose the files of a search.
const FILTERS: [&str; 4] = ["glob", "include", "include_pattern", "pattern"];

/// `tool` is in lower case.
pub(super) fn without_text(tool: &str, mut input: Args) -> Args {
    // Elsewhere, as in `Glob`, a pattern is one of file names.
    if tool.contains("grep") || tool == "search_file_content" {
        input.shift_remove("pattern");
    }
    input.retain(|name, value| {
        let is_scalar = value.is_null() || value.is_boolean() || value.is_number();
        let leaves_out = name == "glob" && value.as_str().is_some_and(is_one_exclusion);
        !is_scalar && !leaves_out && !TALK.contains(&name.as_str())
    });
    drop_text(&mut input);
    input
}

fn is_one_exclusion(glob: &str) -> bool {
    glob.starts_with('!') && !glob.contains([' ', ','])
}

/// An object under the name of a text can still hold a path, so only strings go.
fn drop_text(fields: &mut Args) {
    fields.retain(|name, value| {
        let name = name.to_lowercase().replace('_', "");
        let is_text = TEXT.split(' ').any(|text| text == name);
        !(is_text && guard::json::items(value).iter().all(Value::is_string))
    });
    fields.values_mut().for_each(drop_text_within);
}

fn drop_text_within(value: &mut Value) {
    match value {
        Value::Object(fields) => drop_text(fields),
        Value::Array(items) => items.iter_mut().for_each(drop_text_within),
        _ => {}
    }
}

pub(super) fn filters(args: &Args) -> impl Iterator<Item = &str> {
    strings(args, |name| FILTERS.contains(&name))
}

/// What a tool such as `move_file` or `delete_directory` takes away.
pub(super) fn removed<'a>(tool: &str, args: &'a Args) -> impl Iterator<Item = &'a str> {
    let removes = removes(tool);
    strings(args, move |name| {
        removes && !["dest", "target", "to", "new"].iter().any(|goal| name.starts_with(goal))
    })
}

pub(super) fn removes(tool: &str) -> bool {
    ["delete", "move", "rename"].iter().any(|word| tool.to_lowercase().contains(word))
}

fn strings(args: &Args, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
    let wanted = args.iter().filter(move |(name, _)| is_wanted(name));
    wanted.flat_map(|(_, value)| guard::json::items(value)).filter_map(Value::as_str)
}
