//! Generated declarations have the sizes and offsets that `cc` gives them.

use std::process::Command;
use std::{env, fs};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::lab::{Program, lab, rows, text};

const TYPES: usize = 150;

const INTEGERS: [(&str, usize); 9] = [
    ("char", 8),
    ("unsigned char", 8),
    ("short", 16),
    ("uint16_t", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long long", 64),
    ("uint64_t", 64),
    ("_Bool", 1),
];

/// `@` is where the name goes.
const OTHERS: [&str; 7] =
    ["float @", "double @", "void *@", "size_t @", "int (*@)(void *)", "char (*@)[3]", "int8_t @"];

struct Declaration {
    /// Such as `struct t1`.
    name: String,
    c: String,
    /// Those of members without a name too. True for a bit-field.
    fields: Vec<(String, bool)>,
}

struct Generator {
    runner: TestRunner,
    /// Leaves out what `cc` does not lay out as Microsoft's compiler does.
    is_for_windows: bool,
    /// Declarators of the types that a field can have.
    usable: Vec<String>,
    fields: Vec<(String, bool)>,
}

impl Generator {
    fn below(&mut self, end: usize) -> usize {
        (0..end).new_tree(&mut self.runner).unwrap().current()
    }

    fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }

    fn attribute(&mut self, one_in: usize) -> String {
        let bytes = 1 << self.below(7);
        match self.below(3 * one_in) {
            _ if self.is_for_windows => String::new(),
            0 => " __attribute__((packed))".into(),
            1 => format!(" __attribute__((aligned({bytes})))"),
            2 => format!(" __attribute__((packed, aligned({bytes})))"),
            _ => String::new(),
        }
    }

    fn name(&mut self, has_bits: bool) -> String {
        let name = format!("f{}", self.fields.len());
        self.fields.push((name.clone(), has_bits));
        name
    }

    fn whole_field(&mut self) -> String {
        let declarator = match self.below(6) {
            0 => self.pick(&self.usable.clone()),
            1 if !self.is_for_windows => self.pick(&["long @", "long double @"]).into(),
            1 | 2 => self.pick(&OTHERS).into(),
            _ => format!("{} @", self.pick(&INTEGERS).0),
        };
        let sizes = self.pick(&["", "", "", "", "[3]", "[2][SOME]", "[sizeof(int) + 1]"]);
        declarator.replace('@', &(self.name(false) + sizes)) + &self.attribute(8)
    }

    fn body(&mut self, is_union: bool, depth: usize) -> String {
        let mut members = vec![self.whole_field()];
        for _ in 0..self.below(7) {
            let (integer, bits) = self.pick(&INTEGERS);
            members.push(match self.below(12) {
                0..=3 if !(is_union && self.is_for_windows) => {
                    format!("{integer} {} : {}", self.name(true), 1 + self.below(bits))
                }
                4 if !is_union => format!("{integer} : {}", self.below(2) * self.below(bits)),
                5 if depth < 2 => {
                    let keyword = self.pick(&["struct", "union"]);
                    format!("{keyword} {}", self.body(keyword == "union", depth + 1))
                }
                _ => self.whole_field(),
            });
        }
        format!("{{ {}; }}", members.join("; "))
    }

    fn declaration(&mut self, tag: &str) -> Declaration {
        let keyword = self.pick(&["struct", "struct", "struct", "struct", "union", "enum"]);
        let (attribute, body) = if keyword == "enum" {
            let values = ["1", "200", "-200", "1 << 15", "70000", "0xffffffff", "0x100000000"];
            let value = self.pick(&values[..if self.is_for_windows { 5 } else { 7 }]);
            let is_packed = self.below(2) == 0 && !self.is_for_windows;
            let attribute = if is_packed { " __attribute__((packed))" } else { "" };
            (attribute.to_owned(), format!("{{ {tag}_a, {tag}_b = {value} }}"))
        } else {
            (self.attribute(2), self.body(keyword == "union", 0))
        };
        let mut c = match self.below(2) {
            0 => format!("{keyword}{attribute} {tag} {body};"),
            _ => format!("{keyword} {tag} {body}{attribute};"),
        };
        if self.below(5) == 0 {
            c = format!("#pragma pack(push, {})\n{c}\n#pragma pack(pop)", 1 << self.below(5));
        }
        let (name, fields) = (format!("{keyword} {tag}"), std::mem::take(&mut self.fields));
        // Only small ones, or sizes would multiply.
        if fields.len() < 5 {
            self.usable.push(format!("{name} @"));
        }
        Declaration { name, c, fields }
    }
}

const PRELUDE: &str = "#include <stddef.h>\n#include <stdint.h>\n#define SOME 3\n";

/// For each type its size, and then each field's first bit and number of bits.
fn by_the_compiler(name: &str, all: &[Declaration], flags: &[&str]) -> Vec<Vec<u64>> {
    // Nothing is run, so any target will do. A bit-field shows in a sample that has only it set.
    let (mut numbers, mut samples, mut values) = (Vec::new(), String::new(), String::new());
    for (nth, Declaration { name, fields, .. }) in all.iter().enumerate() {
        numbers.push(format!("sizeof({name})"));
        for (field, has_bits) in fields {
            if *has_bits {
                samples += &format!("{name} t{nth}{field};\n");
                values += &format!(".t{nth}{field} = {{ .{field} = -1 }},\n");
                numbers.push(format!("offsetof(struct all, t{nth}{field}), sizeof({name})"));
            } else {
                numbers.push(format!("offsetof({name}, {field}), sizeof((({name} *)0)->{field})"));
            }
        }
    }
    let header: String = all.iter().map(|each| format!("{}\n", each.c)).collect();
    let source = format!(
        "{PRELUDE}{header}struct all {{ uint64_t numbers[{}]; {samples} }};
         struct all all = {{ {{ {} }}, {values} }};",
        2 * numbers.len(),
        numbers.join(",\n"),
    );
    let object = lab().compile(name, &source, &[flags, &["-c", "-w", "-ffreestanding"]].concat());
    let copy = Command::new("objcopy").args(["-O", "binary", "-j", ".data"]).arg(&object).status();
    assert!(copy.unwrap().success());

    let data = fs::read(object).unwrap();
    let mut numbers = data.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes));
    let layout = |declaration: &Declaration| {
        let mut layout = vec![numbers.next().unwrap()];
        for (_, has_bits) in &declaration.fields {
            let [start, size] = [(); 2].map(|()| numbers.next().unwrap());
            let is_set = |bit: &u64| data[(start + bit / 8) as usize] >> (bit % 8) & 1 == 1;
            layout.extend(match has_bits {
                true => {
                    let set: Vec<_> = (0..size * 8).filter(is_set).collect();
                    [set[0], set.len() as u64]
                }
                false => [start * 8, size * 8],
            });
        }
        layout
    };
    all.iter().map(layout).collect()
}

fn add_fields(program: &Program, described: &Value, base: u64, layout: &mut Vec<u64>) {
    for field in described["fields"].as_array().into_iter().flatten() {
        let number = |key: &str| field[key].as_u64();
        let start = base + number("offset").unwrap() * 8;
        match (field["name"].is_null(), number("bit_offset").zip(number("bit_size"))) {
            (true, Some(_)) => {}
            (true, None) => {
                add_fields(program, &program.described(text(&field["type"])), start, layout)
            }
            (false, Some((shift, bits))) => layout.extend([start + shift, bits]),
            // Ghidra counts the padding of an 80-bit number as a gap.
            (false, None) if field["type"] == "longdouble" => {
                let word = program.described("void *")["size"].as_u64().unwrap();
                layout.extend([start, number("size").unwrap().next_multiple_of(word) * 8]);
            }
            (false, None) => layout.extend([start, number("size").unwrap() * 8]),
        }
    }
}

fn compare(program: &Program, flags: &[&str]) {
    let seed = env::var("FUZZ_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut generator = Generator {
        runner: TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() }),
        is_for_windows: flags.contains(&"-mms-bitfields"),
        usable: vec!["char @".into()],
        fields: Vec::new(),
    };
    let all: Vec<_> = (0..TYPES).map(|nth| generator.declaration(&format!("t{nth}"))).collect();
    let expected = by_the_compiler(&format!("{}-judge", program.name), &all, flags);

    let edit =
        |each: &Declaration| json!({"kind": "define_type", "c": PRELUDE.to_owned() + &each.c});
    let made = program.ok("apply_edits", json!({"edits": Vec::from_iter(all.iter().map(edit))}));
    let mut faults = Vec::new();
    for ((declaration, expected), row) in all.iter().zip(expected).zip(rows(&made["results"])) {
        let described = program.described(&declaration.name);
        let mut found = Vec::from_iter(described["size"].as_u64());
        add_fields(program, &described, 0, &mut found);
        if found != expected {
            let (c, error) = (&declaration.c, &row["error"]);
            faults.push(format!("{c}\n  cc:   {expected:?}\n  ours: {found:?} {error}"));
        }
    }
    assert!(made["applied"] == TYPES && faults.is_empty(), "{}", faults.join("\n"));
}

fn compare_on_an_object(name: &str, flags: &[&str]) {
    let object = lab().compile(name, "int f(void) { return 1; }", &[flags, &["-c"]].concat());
    compare(&lab().import(&object), flags);
}

#[test]
fn on_this_machine() {
    compare_on_an_object("layouts.o", &[]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn on_32_bit_x86() {
    compare_on_an_object("layouts-32.o", &["-m32"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn on_windows() {
    compare(&lab().own("app.exe", "layouts.exe"), &["-mms-bitfields"]);
}
