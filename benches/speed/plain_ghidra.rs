//! `analyzeHeadless`, which starts a JVM for every question.

use std::fs;
use std::path::{Path, PathBuf};

use crate::headless::analyze_headless;
use crate::session::{DECOMPILE, DECOMPILE_AGAIN, IMPORT, SECOND_CLIENT, SMALL_FILES, Subject};
use crate::support::{World, fixture};
use crate::times::{Figure, timed};

const QUERIES: usize = 3;
const SCRIPT: &str = r#"
public class Decompile extends ghidra.app.script.GhidraScript {
  protected void run() throws Exception {
    var decompiler = new ghidra.app.decompiler.DecompInterface();
    decompiler.openProgram(currentProgram);
    var function = getFunctionAt(toAddr(getScriptArgs()[0]));
    var code = decompiler.decompileFunction(function, 60, monitor).getDecompiledFunction();
    println("characters of C: " + code.getC().length());
  }
}
"#;

pub fn measure(binary: &Path, subject: &Subject) -> Vec<Figure> {
    let world = World::new();
    world.write("home/ghidra_scripts/Decompile.java", SCRIPT);
    let run = |args: &[&str], evidence: &str, times: usize| {
        let (time, log) = timed(|| analyze_headless(&world, args));
        assert_eq!(log.matches(evidence).count(), times, "{log}");
        time
    };
    let import = |files: &[PathBuf]| {
        let paths = files.iter().map(|file| file.to_str().unwrap());
        run(
            &["-import"].into_iter().chain(paths).collect::<Vec<_>>(),
            "Analysis succeeded",
            files.len(),
        )
    };
    let (name, entry) = (binary.file_name().unwrap().to_str().unwrap(), &subject.entries[0]);
    let query =
        ["-process", name, "-noanalysis", "-readOnly", "-postScript", "Decompile.java", entry];

    // These first runs also set up Ghidra's own folder and compile the script.
    let small = import(&small_files(&world));
    let imported = import(&[binary.to_owned()]);
    let queries: Vec<_> = (0..=QUERIES).map(|_| run(&query, "characters of C: ", 1)).collect();
    let queries = || queries[1..].iter().copied().collect();
    let figures = [
        (IMPORT, [imported].into_iter().collect()),
        (DECOMPILE, queries()),
        (DECOMPILE_AGAIN, queries()),
        (SECOND_CLIENT, queries()),
        (SMALL_FILES, [small].into_iter().collect()),
    ];
    figures.map(|(name, samples)| (name.to_owned(), samples)).into()
}

/// Ten programs that differ in a byte at their end.
pub fn small_files(world: &World) -> Vec<PathBuf> {
    let crackme = fs::read(fixture("crackme")).unwrap();
    (0..10)
        .map(|nth| world.write(&format!("ws/small{nth}"), [&crackme[..], &[nth]].concat()))
        .collect()
}
