//! Makes pure functions in C, each with arguments to call it on.

use std::iter;

use fastrand::Rng;
use serde_json::{Value, json};

const TYPES: [&str; 8] =
    ["uint8_t", "int8_t", "uint16_t", "int16_t", "uint32_t", "int32_t", "uint64_t", "int64_t"];

/// Enough for 32 elements of any type.
const ARRAY_BYTES: usize = 256;

/// A function's parameters and body, and the arguments of a call.
type Made = (String, String, Value);

/// The source of `count` functions, and a case for each. It needs `-fwrapv`.
pub fn generate(rng: &mut Rng, count: usize) -> (String, Vec<Value>) {
    let kinds =
        [scalar, elementwise, reduction, hash, elementwise, choice, permutation, library, floating];
    let (mut source, mut cases) = (String::new(), Vec::new());
    for (index, kind) in kinds.iter().cycle().take(count).enumerate() {
        let (parameters, body, arguments) = kind(rng);
        source += &format!("uint32_t pure{index}({parameters}) {{\n    {body}\n}}\n");
        cases.push(json!({"function": format!("pure{index}"), "bits": 32, "arguments": arguments}));
    }
    (source, cases)
}

pub fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn bytes(rng: &mut Rng, count: usize) -> Value {
    json!({"hex": hex::encode(Vec::from_iter(iter::repeat_with(|| rng.u8(..)).take(count)))})
}

/// One in which every value has the type `of`. Only some of the forms can be vectorised.
fn expression(
    rng: &mut Rng,
    leaves: &[&str],
    of: &str,
    depth: u32,
    is_for_vectors: bool,
) -> String {
    if depth == 0 {
        return format!("({of}){}", pick(rng, leaves));
    }
    let [a, b] = [depth - 1, rng.u32(..depth)]
        .map(|depth| expression(rng, leaves, of, depth, is_for_vectors));
    let (shift, constant) = (rng.u32(1..8), rng.u32(3..120));
    let form = match rng.u32(..if is_for_vectors { 10 } else { 16 }) {
        0..=2 => format!("{a} {} {b}", pick(rng, &["+", "-", "*", "^", "&", "|"])),
        3 => format!("{a} {} {constant}", pick(rng, &["+", "*", "^", "/"])),
        4 => format!("{a} >> {shift}"),
        5 => format!("(uint64_t){a} << {shift}"),
        6 => format!("{a} {} {b} ? {a} : {b}", pick(rng, &["<", ">"])),
        7 => format!("{a} {} {b} ? {constant} : {a}", pick(rng, &["<=", ">", "==", "!="])),
        8 => format!("{a} < 0 ? -{a} : ~{a}"),
        9 => format!("({a} + {b} + 1) >> 1"),
        10 => format!("{a} {} (({b} & 0x7f7f) + 1)", pick(rng, &["/", "%"])),
        11 => format!("(uint32_t){a} << ({b} & 31) | (uint32_t){a} >> (-{b} & 31)"),
        12 => format!("{a} >> ({b} & 7)"),
        13 => format!("(uint64_t){a} * (uint64_t){b} >> 29"),
        14 => format!("__builtin_{}({a} | 16)", pick(rng, &["popcount", "clz", "ctz", "bswap32"])),
        _ => format!("({}){a} + {b}", pick(rng, &TYPES)),
    };
    format!("({of})({form})")
}

fn scalar(rng: &mut Rng) -> Made {
    let names = &["a", "b", "c", "d", "e", "f", "g", "h", "i"][..rng.usize(2..=9)];
    let parameters = Vec::from_iter(names.iter().map(|name| format!("uint32_t {name}")));
    let terms = [(); 3].map(|()| {
        let of = pick(rng, &TYPES);
        format!("(uint32_t){}", expression(rng, names, of, 3, false))
    });
    (
        parameters.join(", "),
        format!("return {};", terms.join(" + ")),
        names.iter().map(|_| rng.u32(..)).collect(),
    )
}

fn over_arrays(rng: &mut Rng, [to, from]: [&str; 2], body: String) -> Made {
    let parameters = format!(
        "{to} *restrict out, const {from} *restrict a, const {from} *restrict b, uint32_t k"
    );
    let arguments = json!([{"size": ARRAY_BYTES}, bytes(rng, ARRAY_BYTES), bytes(rng, ARRAY_BYTES), rng.u32(..)]);
    (parameters, body, arguments)
}

fn elementwise(rng: &mut Rng) -> Made {
    let [to, from] = [(); 2].map(|()| pick(rng, &TYPES));
    let (of, count) = (pick(rng, &[to, from]), pick(rng, &["8", "16", "32"]));
    let value = expression(rng, &["a[i]", "b[i]", "a[i]", "b[i]", "k", "i"], of, 2, true);
    over_arrays(
        rng,
        [to, from],
        format!("for (int i = 0; i < {count}; i++) out[i] = {value};\n    return k;"),
    )
}

fn reduction(rng: &mut Rng) -> Made {
    let [to, from] = [(); 2].map(|()| pick(rng, &TYPES));
    let value = expression(rng, &["a[i]", "b[i]"], to, 1, true);
    let step = pick(rng, &["r + v", "r ^ v", "r > v ? r : v", "r < v ? r : v"]);
    let body = format!(
        "{to} r = k;\n    for (int i = 0; i < 32; i++) {{ {to} v = {value}; r = {step}; }}\n    return *out = r;"
    );
    over_arrays(rng, [to, from], body)
}

fn permutation(rng: &mut Rng) -> Made {
    let of = pick(rng, &TYPES);
    let forms = [
        "out[i] = a[15 - i] ^ b[i]",
        "out[2 * i] = a[i], out[2 * i + 1] = b[i]",
        "out[i] = a[2 * i] - a[2 * i + 1]",
        "out[2 * i] = a[2 * i + 1], out[2 * i + 1] = a[2 * i]",
        "out[i] = a[i + 3] + b[i & 3]",
    ];
    let body = format!("for (int i = 0; i < 16; i++) {};\n    return k;", pick(rng, &forms));
    over_arrays(rng, [of, of], body)
}

fn hash(rng: &mut Rng) -> Made {
    let (of, length) = (pick(rng, &["uint32_t", "uint64_t", "int32_t"]), rng.usize(1..200));
    let step = expression(rng, &["h", "p[i]", "i"], of, 3, false);
    let body = format!(
        "{of} h = {};\n    for (int i = 0; i < n; i++) h = h * 31 + {step};\n    return h;",
        rng.u16(..)
    );
    ("const uint8_t *p, int n".into(), body, json!([bytes(rng, length), length]))
}

fn choice(rng: &mut Rng) -> Made {
    let mut case = |label| {
        format!(
            "case {label}: h += {}; break; ",
            expression(rng, &["h", "i"], "uint32_t", 2, false)
        )
    };
    let cases: String = (0..7).map(&mut case).collect();
    let body = format!(
        "uint32_t h = 1;\n    for (int i = 0; i < 40; i++) switch (p[i] % 9) {{ {cases}}}\n    return h;"
    );
    ("const uint8_t *p".into(), body, json!([bytes(rng, 40)]))
}

fn library(rng: &mut Rng) -> Made {
    let steps = [
        "strcat(t, s);",
        "memmove(t + 2, t, strlen(t) + 1);",
        "memset(t, 'x', k % 5);",
        "h += strcmp(t, s) > 0;",
        "h += strchr(t, s[3]) ? strchr(t, s[3]) - t : 99;",
        "h += strstr(t, s + 5) != NULL;",
        "for (char *c = t; *c; c++) *c = isdigit(*c) ? '#' : toupper(*c);",
        "{ char *d = strdup(t); h += d[1] + atoi(d); free(d); }",
        "{ char *d = calloc(90, 1); strncpy(d, t, k % 9); h += strlen(d); free(d); }",
        "h += snprintf(t + 4, 20, \"%5d|%-4.2s|%04x\", (int)k % 999, s, k >> 20);",
    ];
    let steps = [(); 4].map(|()| pick(rng, &steps)).join("\n    ");
    let body = format!(
        "char t[128];\n    uint32_t h = 0;\n    strcpy(t, s);\n    {steps}\n    strcpy(out, t);\n    return h;"
    );
    let text = format!("{}{}", rng.u16(..), String::from_iter((0..10).map(|_| rng.alphanumeric())));
    (
        "char *out, const char *s, uint32_t k".into(),
        body,
        json!([{"size": 128}, {"string": text}, rng.u32(..)]),
    )
}

/// Its values are exact, so that no processor's way of rounding matters.
fn floating(rng: &mut Rng) -> Made {
    let (of, operator) = (pick(rng, &["float", "double"]), pick(rng, &["+", "-", "*"]));
    let body = format!(
        "{of} x = a / ({of})4, y = b {operator} x;\n    return (int)((x < y ? y : -y) * 2);"
    );
    ("int a, int b".into(), body, json!([rng.i32(-999..999), rng.i32(-999..999)]))
}
