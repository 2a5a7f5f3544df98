//! What is known of a program, as Markdown for a person.

use std::collections::HashSet;

use guard::error::CallError;
use policy::text::visible;
use serde_json::json;

use crate::project::tables::SymbolEntry;
use crate::project::{Context, Program};
use crate::tools::overviews::summarize::{ProgramSummary, RankedFunction, summarize};
use crate::tools::reading::comments::Comment;

const SUMMARY_ROWS: usize = 20;

/// Text from the binary or from a caller gets into it only through [`literal`].
pub async fn report(cx: &Context, program: Program) -> Result<String, CallError> {
    let symbols = |kind| program.table::<SymbolEntry>("symbols", json!({"kind": kind}));
    let (summary, functions, function_symbols, labels, comments) = tokio::try_join!(
        summarize(cx, program.clone(), SUMMARY_ROWS),
        program.functions(),
        symbols("function"),
        symbols("label"),
        program.table::<Comment>("comments", json!({})),
    )?;
    cx.compute(move |_| {
        let is_chosen =
            |symbol: &&SymbolEntry| symbol.source_type.as_deref() == Some("USER_DEFINED");
        let named = function_symbols.value.iter().filter(is_chosen);
        let named: HashSet<_> = named.filter_map(|symbol| symbol.address.as_ref()).collect();
        let functions = functions.value.iter().filter(|function| named.contains(&function.address));
        let functions = functions.map(|function| {
            format!(
                "{}: {}",
                place(&function.label, &function.address),
                literal(&function.signature)
            )
        });
        let labels = labels.value.iter().filter(is_chosen);
        let labels = labels.filter_map(|label| Some(place(&label.name, label.address.as_ref()?)));
        Ok([
            overview(&summary),
            section("Functions that were given a name", functions),
            section("Data that was given a name", labels),
            section("Comments", comments.value.iter().map(comment)),
        ]
        .concat())
    })
    .await
}

fn overview(summary: &ProgramSummary) -> String {
    let facts = [
        ("Format", summary.executable_format.as_ref()),
        ("Processor", Some(&summary.language_id)),
        ("Compiler", Some(&summary.compiler_spec_id)),
        ("Image base", Some(&summary.image_base)),
        ("SHA-256", summary.sha256.as_ref()),
    ];
    let facts = facts.map(|(name, value)| Some(format!("{name}: {}", literal(value?))));
    let ProgramSummary { function_count, string_count, import_count, .. } = summary;
    let counts =
        format!("Functions: {function_count}, strings: {string_count}, imports: {import_count}");
    let entries = summary.entry_points.iter().map(|entry| place(&entry.name, &entry.address));
    let imports = summary.notable_imports.iter().map(|group| {
        let names = Vec::from_iter(group.names.iter().map(|name| literal(name)));
        format!("{} ({}): {}", group.category, group.total, names.join(", "))
    });
    let strings = (summary.notable_strings.iter())
        .map(|string| format!("{}: {}", string.category, place(&string.value, &string.address)));
    let ranked = |RankedFunction { name, address, size, callers }: &RankedFunction| {
        format!("{}, bytes: {size}, callers: {callers}", place(name, address))
    };
    [
        format!("# {}\n", literal(&summary.program)),
        section("Overview", facts.into_iter().flatten().chain([counts])),
        section("Libraries", summary.libraries.iter().map(|name| literal(name))),
        section("Entry points", entries),
        section("Notable imports", imports),
        section("Notable strings", strings),
        section("Largest functions", summary.largest_functions.iter().map(ranked)),
        section("Most called functions", summary.most_called_functions.iter().map(ranked)),
    ]
    .concat()
}

fn comment(comment: &Comment) -> String {
    let within = comment.function.as_ref().map(|name| format!(" in {}", literal(name)));
    let lines = Vec::from_iter(comment.comment.lines().map(literal));
    format!("{}{}: {}", literal(&comment.address), within.unwrap_or_default(), lines.join("\\\n  "))
}

/// Nothing, if there are no items.
fn section(title: &str, items: impl Iterator<Item = String>) -> String {
    let list: String = items.map(|item| format!("- {item}\n")).collect();
    if list.is_empty() { list } else { format!("\n## {title}\n\n{list}") }
}

fn place(name: &str, address: &str) -> String {
    format!("{} at {}", literal(name), literal(address))
}

/// A code span, in which Markdown sees no link, image or HTML. No text can end it or its line.
fn literal(text: &str) -> String {
    // A longer fence would not do: GitHub ignores one of over 80 backticks.
    let text = visible(text).replace('`', "\\u{60}");
    if text.is_empty() { "` `".to_owned() } else { format!("`{text}`") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_ends_its_code_span() {
        assert_eq!(literal("![a](http://b) <img>"), "`![a](http://b) <img>`");
        assert_eq!(literal("` <b> ``"), "`\\u{60} <b> \\u{60}\\u{60}`");
        assert_eq!(literal("a\n\n# b\u{202e}"), "`a\\n\\n# b\\u{202e}`");
        assert_eq!(literal(""), "` `");
        assert_eq!(literal(&"`".repeat(90)).matches('`').count(), 2);
    }
}
