use ::fuzz::{mutations, texts};
use serde_json::{Value, json};

use super::*;
use crate::args::ArgTest;
use crate::limit::{Count, Per, Rate};
use crate::name_glob::NameGlob;
use crate::pattern::{Pattern, path_glob};

const EVERY_KEY: &str = r#"version = 1
default = "ask"
mode = "enforce"
paths.mine = ["~/a b", "./c/**/*.{d,e}", "é[0-9]"]
approval = { via = "queue", self = false, wait = "2m" }
output = { max_chars = 9000, redact = true }
sandbox = { read = "/srv", required = true }
[[deny]]
name = "x"
path = ["@mine", "@workspace"]
except = [{ who = "a*", content = "executable" }, { script = "A.java" }]
[[allow]]
effect = "read"
args = { size = { min = 1, max = 9 }, "edits.kind" = { regex = "^r" }, force = false }
[[limit]]
tool = "list_*"
rate = "10/min"
[[test]]
tool = "t"
args.a = [1, "b"]
expect = "deny"
"#;

#[test]
fn a_fuzzed_policy_decides_or_is_refused_with_a_readable_fault() {
    let compile = |bytes: &[u8]| {
        let text = text::of_file(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into());
        let source = Source { name: "p.toml".into(), text };
        Layer::compile(&Document::read(source, &[])?, &places())
    };
    compile(EVERY_KEY.as_bytes()).unwrap();
    mutations(&[EVERY_KEY], 3000, |bytes| match compile(bytes) {
        Ok(layer) => {
            let act =
                Act { path: Fact::Known(host_path("/home/me/a b/c")), ..Act::new(Effect::Import) };
            verdict(&Policy::new(vec![layer], String::new()), act);
        }
        Err(fault) => {
            let text = fault.to_string();
            assert!(
                text.contains("p.toml") && !text.contains(['\0', '\u{1b}', '\u{202e}']),
                "{text}"
            );
        }
    });
}

#[test]
fn a_fuzzed_path_that_ends_up_in_a_denied_folder_is_denied() {
    let policy = policy(&["deny.path = '~/.ssh'".into()]);
    let seeds = ["/home/me/.ssh/key", "/home/me/ws/../.ssh//a/./b", "/home/me/.ssh/..\\x/y::$DATA"];
    mutations(&seeds, 20_000, |bytes| {
        let path = format!("/{}", String::from_utf8_lossy(bytes));
        let is_inside = Path::new(&normalize(&path)).starts_with("/home/me/.ssh");
        let act = Act { path: Fact::Known(host_path(&path)), ..Act::new(Effect::Import) };
        assert!(verdict(&policy, act) == Verdict::Deny || !is_inside);
    });
}

#[test]
fn a_fuzzed_path_pattern_is_refused_or_makes_sound_globs() {
    let places = places();
    texts(&["~/a b/**/*.{d,e}", "./c/../é[0-9]?", ".env*", "/a\\b"], 3000, |text| {
        if let Ok(pattern) = Pattern::parse(text) {
            assert!(pattern.covers(&pattern));
            for glob in pattern.globs(&places, crate::leaning::Leaning::Loosen) {
                path_glob(&glob).unwrap();
            }
        }
        if let Ok(glob) = NameGlob::parse(text) {
            assert!(glob.is_match(text) || text.contains(['[', '{', '\\', '?', '*']));
        }
    });
}

#[test]
fn a_fuzzed_path_is_shown_inert_and_tidied_once_and_for_all() {
    texts(&["/a/../b//./\u{202e}é\x1b[2J"], 3000, |path| {
        assert!(!text::visible(path).contains(|c: char| c.is_control() || text::is_hidden(c)));
        let json = json!(path).to_string();
        assert_eq!(serde_json::from_str::<Value>(&text::inert_json(&json)).unwrap(), path);
        let tidy = normalize(path);
        assert_eq!(normalize(&tidy), tidy);
    });
}

/// It shares a target with paths, which are as short.
#[test]
fn a_fuzzed_path_read_as_a_rate_or_a_number_keeps_its_value() {
    texts(&["10/min", "500 MiB/day", "-1_000", "0x7f", "9"], 3000, |text| {
        for count in [Count::Calls, Count::Bytes] {
            if let Ok(rate) = Rate::parse(text, count, Per::Who) {
                let again = Rate::parse(&format!("{}/s", rate.most), count, Per::Who);
                assert!(rate.most > 0 && again.unwrap().most == rate.most);
            }
        }
        let is_negative = ArgTest::Range(i128::MIN..=-1).accepts(&json!(text));
        assert!(text.parse::<i64>().ok().is_none_or(|plain| is_negative == (plain < 0)));
    });
}

#[test]
fn a_glob_within_the_bounds_compiles_and_one_beyond_them_is_refused() {
    let nested = |depth| format!("a{}b{}", "{c,d*".repeat(depth), "}".repeat(depth));
    for glob in [nested(64), "*?".repeat(8 << 10)] {
        assert!(NameGlob::parse(&glob).is_ok() && Pattern::parse(&glob).is_ok());
    }
    for glob in [nested(65), nested(100_000), "?".repeat((16 << 10) + 1)] {
        assert!(NameGlob::parse(&glob).is_err() && Pattern::parse(&glob).is_err());
    }
}
