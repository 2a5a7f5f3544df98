//! Strings with characters beyond ASCII.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::lab::{Program, assert_has, column, lab, rows, text};

const MESSAGES: [&str; 9] = [
    "Пароль неверен",
    "密码错误，请重试",
    "Ошибка: file not found",
    "Größe ungültig",
    "パスワードが違います",
    "비밀번호가 틀렸습니다",
    "Λάθος κωδικός",
    "كلمة المرور خاطئة",
    "Access granted 🔓 to all users",
];

fn strings(program: &Program<'_>, pattern: &str) -> Value {
    let args = json!({"pattern": pattern, "min_length": 1});
    program.ok("list_strings", args)["strings"].take()
}

#[test]
fn text_in_each_encoding_is_listed_whole_and_leads_to_its_code() {
    let uses = |prefix| MESSAGES.map(|text| format!("sink = {prefix}\"{text}\";")).concat();
    let source = format!(
        "const void *volatile sink; void narrow(void) {{ {} }} void wide(void) {{ {} }} \
         void widest(void) {{ {} }} int main(void) {{ narrow(); wide(); widest(); }}",
        uses(""),
        uses("u"),
        uses("U")
    );
    lab().world.write("ws/languages.c", source);
    lab().run("cc languages.c -o languages");
    let program = lab().import(&lab().world.workspace.join("languages"));

    let listed = strings(&program, r"[^\x00-\x7f]|not found");
    assert_eq!(column(&listed, "value"), json!([MESSAGES; 3].concat()));
    let users = rows(&strings(&program, "пароль")).to_vec().into_iter().map(|string| {
        let uses = program.ok("list_xrefs_to", json!({"target": string["address"]}));
        uses["results"][0]["xrefs"][0]["from_function"].clone()
    });
    assert_eq!(Vec::from_iter(users), ["narrow", "wide", "widest"]);
    let described = program.ok("describe_function", json!({"function": "wide"}));
    assert_has(&described.to_string(), "密码错误，请重试");
    assert_eq!(program.ok("search_memory", json!({"text": "密码错误"}))["count"], 2);
}

#[test]
fn text_that_debug_information_has_typed_is_read_as_utf_8() {
    let source = r#"char greeting[] = "Пароль неверен"; int main(void) { return *greeting; }"#;
    lab().world.write("ws/typed-text.c", source);
    lab().run("cc -gdwarf-4 typed-text.c -o typed-text");
    let program = lab().import(&lab().world.workspace.join("typed-text"));
    assert_eq!(column(&strings(&program, "пароль"), "value"), json!(["Пароль неверен"]));
}

#[test]
fn text_that_nothing_refers_to_is_found_and_numbers_are_not_taken_for_text() {
    let noise = (0..32_768_u32).flat_map(|block| Sha256::digest(block.to_le_bytes()));
    let tables =
        (0..0xd000_u16).map(|n| if n % 12 == 0 { 0 } else { n }).flat_map(u16::to_be_bytes);
    let mut image = Vec::from_iter(noise.chain(tables));
    image.extend(b"\0\0plain words that pair up as Han\0\0\0");
    for message in MESSAGES {
        image.extend(message.encode_utf16().chain([0]).flat_map(u16::to_be_bytes));
        image.extend(message.bytes().chain([0; 3]).take((message.len() + 3) / 2 * 2));
    }
    let path = lab().world.write("ws/noise-and-text", image);
    lab().ok("analyze_binary", json!({"binary_path": path, "processor": "DATA:BE:64:default"}));

    let listed = strings(&lab().program("noise-and-text"), r"[^\x00-\x7f]");
    let values = Vec::from_iter(rows(&listed).iter().map(|string| text(&string["value"])));
    assert_eq!(values, MESSAGES.map(|message| [message; 2]).concat());
}
