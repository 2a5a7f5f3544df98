//! The shape of the Java engine, read from its sources.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

struct Source {
    /// Without the leading `ghidraguard`, so the top package is empty and `ops` is `.ops`.
    package: String,
    class: String,
    text: String,
}

impl Source {
    /// The package and name of each of the engine's classes that is imported or spelled in full.
    fn uses(&self) -> Vec<(&str, &str)> {
        let name = Regex::new(r"\bghidraguard((?:\.[a-z]\w*)*)\.([A-Z]\w*|\*)").unwrap();
        name.captures_iter(&self.text).map(|found| found.extract().1.into()).collect()
    }
}

fn sources() -> Vec<Source> {
    let declaration = Regex::new(r"(?m)^package ghidraguard(.*);").unwrap();
    let files = WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("ghidra_scripts"));
    let paths = files.into_iter().map(|file| file.unwrap().into_path());
    let read = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        let package = declaration.captures(&text).unwrap()[1].to_owned();
        Source { package, class: path.file_stem().unwrap().display().to_string(), text }
    };
    paths.filter(|path| path.extension() == Some("java".as_ref())).map(|path| read(&path)).collect()
}

#[test]
fn no_packages_import_each_other_in_a_circle() {
    let sources = sources();
    let mut left = BTreeMap::<&str, BTreeSet<&str>>::new();
    for source in &sources {
        let used = source.uses().into_iter().map(|(package, _)| package);
        left.entry(&source.package).or_default().extend(used.filter(|it| *it != source.package));
    }
    assert!(left[".ops"].contains(".read"), "the imports were not found");
    while let Some((&lowest, _)) =
        left.iter().find(|(_, used)| used.iter().all(|it| !left.contains_key(it)))
    {
        left.remove(lowest);
    }
    assert!(left.is_empty(), "these are in a circle, or import one: {left:#?}");
}

#[test]
fn a_read_op_uses_nothing_that_writes_the_project() {
    let writing = Regex::new(r"getDomainFile|ghidra\.framework\.model|\.save\(").unwrap();
    let reading = ["Context", "Decompilers", "Exports", "ProgramInfo"];
    let helpers = [".cpp", ".emulate", ".flow", ".read", ".structs"];
    let is_checked = |package: &str| package == ".ops" || helpers.contains(&package);
    for source in sources().iter().filter(|it| is_checked(&it.package)) {
        let Source { class, text, .. } = source;
        let has_copy = text.contains("needsCopy() {\n    return true;");
        for (package, name) in source.uses() {
            let is_allowed = match package {
                ".compat" | ".wire" => true,
                ".project" => reading.contains(&name) || has_copy && name == "AnalysisOptions",
                ".edit" => has_copy,
                _ => helpers.contains(&package),
            };
            assert!(is_allowed, "{class} uses ghidraguard{package}.{name}");
        }
        assert!(!writing.is_match(text), "{class} reaches for the program's file");
        assert!(has_copy || !text.contains("startTransaction"), "{class} needs a copy");
    }
}

#[test]
fn no_code_picks_out_a_kind_of_edit_by_its_name() {
    let (sources, capital) = (sources(), Regex::new(r"\B[A-Z]").unwrap());
    let kinds = Vec::from_iter(sources.iter().filter(|it| it.package == ".edit.kinds"));
    assert!(!kinds.is_empty());
    for kind in kinds {
        let literal = format!("\"{}\"", capital.replace_all(&kind.class, "_$0").to_lowercase());
        for other in sources.iter().filter(|it| it.class != kind.class) {
            assert!(!other.text.contains(&literal), "{} has {literal}", other.class);
        }
    }
}
