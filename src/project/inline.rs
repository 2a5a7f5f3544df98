//! Java that came in a call, as a file that Ghidra can compile.

use std::sync::LazyLock;

use regex::Regex;

const CLASS: &str = "InlineScript";

/// What a few statements are likely to need.
const IMPORTS: [&str; 9] = [
    "ghidra.app.decompiler",
    "ghidra.app.script",
    "ghidra.program.model.address",
    "ghidra.program.model.data",
    "ghidra.program.model.listing",
    "ghidra.program.model.mem",
    "ghidra.program.model.pcode",
    "ghidra.program.model.symbol",
    "java.util",
];

static SCRIPT_CLASS: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r"(?m)(?:^|;)\s*(?:(?:public|final)\s+)*class\s+(\w{1,100})\s+extends\s+[\w.]*Script\b",
    )
});

/// The file's name and text. `source` is a whole script, or imports and then the body of `run`.
/// Each line keeps its number, for the compiler's errors.
pub(super) fn java_file(source: &str) -> (String, String) {
    let class = SCRIPT_CLASS.as_ref().ok().and_then(|class| class.captures(source)?.get(1));
    if let Some(class) = class {
        return (format!("{}.java", class.as_str()), source.to_owned());
    }
    let mut body = source;
    while let Some(rest) = after_preamble(body.trim_start()) {
        body = rest;
    }
    let preamble = source.strip_suffix(body).unwrap_or_default();
    let imports: String = IMPORTS.iter().flat_map(|package| ["import ", package, ".*; "]).collect();
    let head = format!(
        "public class {CLASS} extends GhidraScript {{ public void run() throws Exception {{"
    );
    (format!("{CLASS}.java"), format!("{imports}{preamble}{head} {body}\n}}}}\n"))
}

/// What follows, if `text` starts with an import or a comment.
fn after_preamble(text: &str) -> Option<&str> {
    let parts = [("import ", ";"), ("//", "\n"), ("/*", "*/")];
    parts.iter().find_map(|(start, end)| Some(text.strip_prefix(start)?.split_once(end)?.1))
}
