//! C++ classes, virtual calls and structures: `classes [SET [BUILD]]`.
//!
//! The set is a seed, `shapes` or `library`. A build is any part of a name in the table.
//! `classes print SEED` prints a generated program.

mod calls;
mod hierarchies;
mod score;
mod structures;
mod subject;

use self::subject::{Recipe, Subject};
use crate::workbench::Workbench;

const SETS: [&str; 3] = ["101", "shapes", "library"];

fn generate(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let (classes, structures) =
        (hierarchies::generate(&mut random), structures::generate(&mut random));
    format!(
        "#include \"observe.h\"\nstatic volatile int unknown = 1;\n{classes}{structures}\
         int main() {{ run_classes(); run_structures(); return 0; }}\n"
    )
}

pub fn measure(bench: &Workbench, words: &[String]) {
    if let [print, seed] = words
        && print == "print"
    {
        return print!("{}", generate(seed.parse().unwrap()));
    }
    bench.source("observe.h", include_str!("programs/observe.h"));
    println!("{}", score::HEADING);
    for set in words.first().map_or(SETS.to_vec(), |set| vec![set.as_str()]) {
        let (name, text) = match set {
            "shapes" => (set.to_owned(), include_str!("programs/shapes.cpp").to_owned()),
            "library" => (set.to_owned(), include_str!("programs/library.cpp").to_owned()),
            seed => (format!("seed{seed}"), generate(seed.parse().unwrap())),
        };
        let source = bench.source(&format!("{name}.cpp"), &text);
        for recipe in Recipe::all(set == "library") {
            if words.get(1).is_none_or(|part| recipe.build.to_string().contains(part)) {
                let subject = Subject::new(bench, &source, &recipe);
                println!("| {name} | {} | {} |", recipe.build, score::of(&subject));
            }
        }
    }
}
