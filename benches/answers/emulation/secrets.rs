//! Makes C that hides strings, and prints each when it runs.

use base64::prelude::*;
use fastrand::Rng;

use super::functions::pick;

const WORDS: [&str; 16] = [
    "http://",
    "update",
    ".example",
    "/tmp/",
    "Software\\",
    "key=",
    "admin",
    "cmd.exe ",
    "/c ",
    "GET /",
    "token",
    "%s",
    "Mozilla/5.0",
    "_",
    "kernel32",
    ".dll",
];

/// Each decoder can also work in place.
const DECODERS: &str = r#"
__attribute__((noipa)) void show(const char *s) { puts(s); }
__attribute__((noipa)) void show_wide(const uint16_t *s) { while (*s) putchar(*s++); putchar('\n'); }
#define DECODER(name) void name(uint8_t *out, const uint8_t *in, int n, const char *key)
DECODER(one_byte) { for (int i = 0; i < n; i++) out[i] = in[i] ^ key[0]; out[n] = 0; }
DECODER(repeating) { for (int i = 0; i < n; i++) out[i] = in[i] ^ key[i % strlen(key)]; out[n] = 0; }
DECODER(rolling) {
    uint8_t k = key[0];
    for (int i = 0; i < n; i++) { uint8_t c = in[i]; out[i] = c ^ k; k = k * 5 + c; }
    out[n] = 0;
}
DECODER(rc4) {
    uint8_t s[256], t;
    int length = strlen(key), i, j = 0;
    for (i = 0; i < 256; i++) s[i] = i;
    for (i = 0; i < 256; i++) j = (j + s[i] + key[i % length]) & 255, t = s[i], s[i] = s[j], s[j] = t;
    i = j = 0;
    for (int at = 0; at < n; at++) {
        i = (i + 1) & 255, j = (j + s[i]) & 255, t = s[i], s[i] = s[j], s[j] = t;
        out[at] = in[at] ^ s[(s[i] + s[j]) & 255];
    }
    out[n] = 0;
}
DECODER(base64) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t held = 0;
    for (int i = 0, bits = 0; i < n && in[i] != '='; i++) {
        held = held << 6 | (strchr(digits, in[i]) - digits);
        if ((bits += 6) >= 8) *out++ = held >> (bits -= 8);
    }
    *out = 0;
}
"#;

/// The source of `count` functions that each show a string, and of a `main` that calls them.
pub fn generate(rng: &mut Rng, count: usize) -> String {
    let kinds = ["stack", "one_byte", "repeating", "stack", "rolling", "rc4", "base64"];
    let (mut source, mut calls) = (DECODERS.to_owned(), String::new());
    for (index, &kind) in kinds.iter().cycle().take(count).enumerate() {
        let words = Vec::from_iter((0..rng.usize(1..6)).map(|_| pick(rng, &WORDS)));
        let text = format!("{}{index:03}", words.concat());
        let body = if kind == "stack" { on_stack(rng, &text) } else { decoded(rng, kind, &text) };
        let guard = pick(rng, &["", "", "if (count > 0) ", "if (!getenv(\"NOT_SET\")) "]);
        source += &format!(
            "__attribute__((noipa)) void secret{index}(int count) {{\n    {guard}{{ {body} }}\n}}\n"
        );
        calls += &format!("    secret{index}(count);\n");
    }
    format!("{source}int main(int count, char **words) {{\n{calls}    return !words;\n}}\n")
}

fn on_stack(rng: &mut Rng, text: &str) -> String {
    let mut stores = Vec::from_iter(
        text.bytes().chain([0]).enumerate().map(|(at, byte)| format!("s[{at}] = {byte}; ")),
    );
    if rng.bool() {
        rng.shuffle(&mut stores);
    }
    let (unit, show) = if rng.u8(..4) == 0 { ("uint16_t", "show_wide") } else { ("char", "show") };
    format!("{unit} s[{}]; {}{show}(s);", stores.len(), stores.concat())
}

fn decoded(rng: &mut Rng, decoder: &str, text: &str) -> String {
    let key = String::from_iter((0..rng.usize(3..12)).map(|_| rng.alphanumeric()));
    let hidden = encode(decoder, text.as_bytes(), key.as_bytes());
    let (n, bytes) =
        (hidden.len(), String::from_iter(hidden.iter().map(|byte| format!("{byte}, "))));
    let (storage, out) = match rng.u8(..5) {
        0 => ("static", "*out = in"),
        1 => ("", "*out = in"),
        2 => ("static const", "*out = malloc(128)"),
        3 => ("static const", "*out = shared"),
        _ => ("static const", "out[128]"),
    };
    format!(
        "static uint8_t shared[128]; {storage} uint8_t in[] = {{{bytes}0}}; uint8_t {out}; {decoder}(out, in, {n}, \"{key}\"); show((char *)out);"
    )
}

fn encode(decoder: &str, text: &[u8], key: &[u8]) -> Vec<u8> {
    let xor = |stream: &mut dyn Iterator<Item = u8>| {
        text.iter().zip(stream).map(|(a, b)| a ^ b).collect()
    };
    match decoder {
        "one_byte" => xor(&mut key[..1].iter().copied().cycle()),
        "repeating" => xor(&mut key.iter().copied().cycle()),
        "rc4" => xor(&mut rc4(key)),
        "rolling" => {
            let roll = |k: &mut u8, byte: &u8| {
                let hidden = byte ^ *k;
                *k = k.wrapping_mul(5).wrapping_add(hidden);
                Some(hidden)
            };
            text.iter().scan(key[0], roll).collect()
        }
        _ => BASE64_STANDARD.encode(text).into_bytes(),
    }
}

fn rc4(key: &[u8]) -> impl Iterator<Item = u8> {
    let (mut s, mut j) = (Vec::from_iter(0..=u8::MAX), 0);
    for i in 0..256 {
        j = (j + usize::from(s[i]) + usize::from(key[i % key.len()])) % 256;
        s.swap(i, j);
    }
    (1..).scan(0, move |j, i| {
        *j = (*j + usize::from(s[i % 256])) % 256;
        s.swap(i % 256, *j);
        Some(s[usize::from(s[i % 256].wrapping_add(s[*j]))])
    })
}
