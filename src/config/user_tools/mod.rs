//! Users' own tools: each a script in the script folder, with a `NAME.tool.toml` beside it.

mod declaration;
mod param;
#[cfg(test)]
pub(crate) mod tests;

use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use guard::catalog::Tool;
use policy::syntax::{Fault, Source};
use policy::text;
use policy::text::quoted;

const ENDING: &str = ".tool.toml";
const MAX_DECLARATION_BYTES: u64 = 256 << 10;

/// The tools declared in `folder`, in the order of their files' names.
pub fn load(folder: Option<&Path>, ours: &[Arc<Tool>]) -> Result<Vec<Arc<Tool>>, Fault> {
    let Some(folder) = folder else { return Ok(Vec::new()) };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    let mut tools: Vec<Arc<Tool>> = Vec::new();
    // Editors and archivers leave hidden twins of a file.
    let is_declaration =
        |name: &&String| name.to_ascii_lowercase().ends_with(ENDING) && !name.starts_with('.');
    for name in names.iter().filter(is_declaration) {
        let is_taken = |name: &str| {
            let known = ours.iter().chain(&tools);
            known.map(|tool| tool.name.as_str()).chain(ROUTES).any(|known| known == name)
        };
        let tool =
            source(&folder.join(name))?.read(|root| declaration::read(root, &names, is_taken))?;
        tools.push(Arc::new(tool));
    }
    Ok(tools)
}

/// Over HTTP a tool is also `/NAME` and `/api/NAME`.
const ROUTES: [&str; 7] = ["api", "console", "docs", "healthz", "mcp", "metrics", "upload"];

fn source(file: &Path) -> Result<Source, Fault> {
    let name = file.to_string_lossy().into_owned();
    let refuse = |why: &str| Fault::new(format!("cannot read the tool {}: {why}", quoted(&name)));
    if !file.is_file() {
        return Err(refuse("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    let read = fs::File::open(file)
        .and_then(|file| file.take(MAX_DECLARATION_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| refuse(&error.to_string()))? as u64 > MAX_DECLARATION_BYTES {
        return Err(refuse(&format!("it has over {MAX_DECLARATION_BYTES} bytes")));
    }
    let text = text::of_file(&bytes).map_err(|why| refuse(&why))?;
    Ok(Source { text, name })
}
