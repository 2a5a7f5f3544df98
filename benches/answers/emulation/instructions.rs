//! Single instructions, against the processor or QEMU. This is what finds faults in Ghidra's p-code.

use std::iter;
use std::process::Command;

use fastrand::Rng;
use serde_json::json;

use super::calls::{Call, Tally};
use crate::builds::Build;
use crate::workbench::{Workbench, output_of};

/// A target, what runs its programs, and its forms. The first line of those is assembly for the
/// top of the file, and the next two come before and after each form.
const LISTS: [(&str, &str, &str); 3] = [
    ("x86_64-linux-gnu", "env", include_str!("instructions/x86_64.txt")),
    ("aarch64-linux-gnu", "qemu-aarch64", include_str!("instructions/aarch64.txt")),
    ("arm-linux-gnueabihf", "qemu-arm", include_str!("instructions/thumb.txt")),
];

/// Prints what each function of the table `all` makes of the bytes in the first argument.
const DRIVER: &str = r#"
#include <stdio.h>
extern void (*all[])(void *);
unsigned char bytes[96] __attribute__((aligned(32)));
int main(int count, char **words) {
    for (int i = 0; all[i]; i++) {
        for (int at = 0; at < 96; at++) sscanf(words[1] + 2 * at, "%2hhx", bytes + at);
        all[i](bytes);
        for (int at = 0; at < 96; at++) printf("%02x", bytes[at]);
        puts("");
    }
}
"#;

/// `<a|b>` stands for each of its choices.
fn expand(pattern: &str) -> Vec<String> {
    let Some((start, rest)) = pattern.split_once('<') else { return vec![pattern.to_owned()] };
    let (choices, end) = rest.split_once('>').unwrap();
    choices.split('|').flat_map(|choice| expand(&format!("{start}{choice}{end}"))).collect()
}

/// The word is a part of the names of targets.
pub fn measure(bench: &Workbench, words: &[String]) {
    let is_wanted = |target: &str| words.first().is_none_or(|part| target.contains(part));
    for (target, runner, list) in LISTS.into_iter().filter(|(target, ..)| is_wanted(target)) {
        let (build, mut lines) = (Build { target, level: "-O0" }, list.lines());
        let [top, before, after] = [(); 3].map(|()| lines.next().unwrap());
        let forms = Vec::from_iter(lines.flat_map(expand));
        let function = |(i, form)| {
            format!(".globl f{i}; .type f{i}, %function; f{i}: {before}; {form}; {after}\n")
        };
        let functions: String = forms.iter().enumerate().map(function).collect();
        let table: String = (0..forms.len()).map(|i| format!("f{i}, ")).collect();
        let source = format!("{top}\n{functions}.data; .globl all; all: .dc.a {table}0\n");
        let source = bench.source("forms.s", &source);
        let flags = ["-static", source.to_str().unwrap()];
        let driver = bench.compile(&bench.source("driver.c", DRIVER), build, &flags);
        let subject =
            bench.import(&bench.compile(&source, build, &["-shared", "-nostdlib"]), build);

        let (mut rng, mut tally) = (Rng::with_seed(super::SEED), Tally::default());
        for bytes in [&Vec::from_iter(0..=u8::MAX)[..], &[0, 0, 1, 5, 127, 128, 255, 255]] {
            let input = iter::repeat_with(|| bytes[rng.usize(..bytes.len())]).take(96);
            let input = hex::encode(Vec::from_iter(input));
            let printed = output_of(Command::new(runner).arg(&driver).arg(&input));
            for (i, (form, output)) in forms.iter().zip(printed.lines()).enumerate() {
                let case = json!({"function": form, "bits": 0, "arguments": [{"hex": input}]});
                let call = Call { case: &case, result: 0, buffers: vec![output.to_owned()] };
                tally.add(&subject, &format!("f{i}"), &call);
            }
        }
        println!("{target}, {} forms on two inputs each: {tally}", forms.len());
    }
}
