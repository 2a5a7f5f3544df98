//! Programs of many cases. Each leads input through a few links to a dangerous call, or seems to.

use fastrand::Rng;

use super::Sample;
use super::links::{CARRIERS, DECOYS, Kind, Link, PRELUDE, SINKS, SOURCES};

const CASES: usize = 60;
const MOST_CARRIERS: usize = 3;
const INPUTS: [&str; 2] = ["12 ab", "47 omega-and-more"];

pub fn generate(seed: u64) -> Sample {
    let mut writer = Writer { rng: Rng::with_seed(seed), links: 0, file: PRELUDE.to_owned() };
    let mut dispatch = String::new();
    for case in 0..CASES {
        let chain = writer.chain();
        let body = writer.code(&chain, "");
        writer.file += &format!("HELPER void case{case}(char **argv) {{ {body} }}\n");
        dispatch += &format!("if (chosen == {case}) case{case}(argv);\n");
    }
    let main = format!(
        "int main(int argc, char **argv) {{\nint chosen = atoi(argv[argc - 1]);\n{dispatch}}}"
    );
    Sample {
        name: format!("generated{seed}"),
        source: writer.file + &main,
        inputs: INPUTS.map(|text| (0..CASES).map(|case| format!("{text} {case}")).collect()),
        is_hardened: seed.is_multiple_of(2),
    }
}

struct Writer {
    rng: Rng,
    links: usize,
    file: String,
}

impl Writer {
    fn chain(&mut self) -> Vec<Link> {
        let mut stages = vec![CARRIERS; self.rng.usize(1..=MOST_CARRIERS)];
        if self.rng.usize(..5) < 2 {
            stages.insert(self.rng.usize(..=stages.len()), DECOYS);
        }
        let mut kind = Kind::Nothing;
        let pick = |links: &[Link]| {
            let fitting = Vec::from_iter(links.iter().filter(|link| link.0 == kind));
            let link = *self.rng.choice(fitting).unwrap();
            kind = link.1;
            link
        };
        [SOURCES].into_iter().chain(stages).chain([SINKS]).map(pick).collect()
    }

    /// The statements of `chain`. What they need outside their function goes into the file.
    fn code(&mut self, chain: &[Link], input: &str) -> String {
        let Some(((_, _, template), rest)) = chain.split_first() else { return String::new() };
        self.links += 1;
        let (number, output) = (self.links.to_string(), format!("v{}", self.links));
        let own = template.replace('#', &number).replace("$in", input).replace("$out", &output);
        let whole = own.replace("$rest", &self.code(rest, &output));
        let (outside, inside) = whole.split_once("---").unwrap_or(("", &whole));
        self.file += &format!("{outside}\n");
        inside.to_owned()
    }
}
