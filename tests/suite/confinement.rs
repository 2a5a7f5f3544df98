//! What a tool cannot do does not compile.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use walkdir::WalkDir;

use crate::guard::run_with_input;
use crate::support::stderr;

/// The library that these tests were built with.
fn library() -> PathBuf {
    let built = fs::read_dir(env::current_exe().unwrap().parent().unwrap()).unwrap();
    let libraries = built.map(|file| file.unwrap().path()).filter(|file| {
        let name = file.file_name().unwrap().to_string_lossy();
        name.starts_with("libghidra_guard-") && name.ends_with(".rlib")
    });
    libraries.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap()
}

/// What the compiler says to a tool that has been granted to read `read`, and to edit `edit`.
fn complaints(body: &str) -> String {
    let source = format!(
        "use ghidra_guard::unstable::in_a_tool::*;
         pub async fn run(cx: &Context, read: ProgramArg<Read>, edit: ProgramArg<Edit>)
             -> Result<(), CallError> {{ {body}; Ok(()) }}"
    );
    let (library, out) = (library(), tempfile::tempdir().unwrap());
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["-", "--edition=2024", "--crate-type=lib", "--emit=metadata", "-Awarnings"]);
    rustc.arg("--out-dir").arg(out.path()).arg("-L").arg(library.parent().unwrap());
    rustc.arg(format!("--extern=ghidra_guard={}", library.display()));
    stderr(&run_with_input(rustc, &source))
}

#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    for (body, because) in cases {
        let said = complaints(body);
        assert!(said.contains(because), "{body}\nis not refused with {because:?}:\n{said}");
    }
}

#[test]
fn a_tool_reads_and_edits_what_it_was_granted() {
    let reads = "cx.open(&read).await?.ask::<Value>(\"info\", Value::Null).await?";
    assert_eq!(complaints(&format!("{reads}; cx.edit(&edit, &[], Manner::default()).await?")), "");
}

#[test]
fn a_tool_cannot_make_a_permit_or_a_grant() {
    assert_refused(&[
        ("let _ = Permit { call: String::new(), ..panic!() }", "are private"),
        ("let _: Permit = Permit::clone(cx.permit())", "`Clone` is not implemented"),
        ("cx.permit().parse::<Permit>()?", "error[E0277]"),
        ("cx.permit().parse::<Grant<Edit>>()?", "error[E0277]"),
        ("Grant::<Edit>::new(\"other\".into(), None)", "`new` is private"),
        ("cx.permit().reach().confine_to(&[])", "`confine_to` is private"),
    ]);
}

#[test]
fn a_tool_cannot_write_through_a_read_grant() {
    assert_refused(&[
        (
            "cx.edit(&read, &[], Manner::default()).await?",
            "expected `&ProgramArg<Edit>`, found `&ProgramArg<Read>`",
        ),
        ("cx.delete(&edit).await?", "expected `&ProgramArg<Delete>`, found `&ProgramArg<Edit>`"),
        (
            "cx.open(&read).await?.change::<Value>(\"edit\", Value::Null)",
            "no method named `change`",
        ),
        (
            "cx.open(&read).await?.reader.ask::<Value>(\"edit\", Value::Null)",
            "field `reader` of struct",
        ),
        ("cx.open(&read).await?.unpack(panic!(), None, true)", "`unpack` is private"),
        ("&cx.open(&read).await?.session", "field `session` of struct"),
    ]);
}

#[test]
fn a_tool_cannot_open_a_program_that_it_was_not_granted() {
    assert_refused(&[
        ("cx.open(\"other\").await?", "expected `&ProgramArg<Read>`, found `&str`"),
        ("cx.open_named(\"other\").await?", "`open_named` is private"),
        ("cx.open(&read).await?.name = String::from(\"other\")", "field `name` of struct"),
        ("Program::at(cx, panic!(), \"other\", String::new())", "`at` is private"),
        ("&cx.project", "field `project` of struct"),
    ]);
}

/// The cases above are compiled outside the crate, and stand for tools inside it only by this.
#[test]
fn the_project_shows_tools_no_more_than_it_shows_other_crates() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/project");
    for file in
        WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|f| f.file_type().is_file())
    {
        let source = fs::read_to_string(file.path()).unwrap();
        assert!(!source.contains("pub(crate)"), "{}", file.path().display());
    }
}
