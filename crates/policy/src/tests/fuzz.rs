use ::fuzz::mutations;

use super::*;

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
fn a_damaged_policy_decides_or_is_refused_with_a_readable_fault() {
    let compile = |bytes: &[u8]| {
        let source = Source { name: "p.toml".into(), text: String::from_utf8_lossy(bytes).into() };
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
fn a_path_that_ends_up_in_a_denied_folder_is_denied() {
    let policy = policy(&["deny.path = '~/.ssh'".into()]);
    let seeds = ["/home/me/.ssh/key", "/home/me/ws/../.ssh//a/./b", "/home/me/.ssh/..\\x/y::$DATA"];
    mutations(&seeds, 20_000, |bytes| {
        let path = format!("/{}", String::from_utf8_lossy(bytes));
        let is_inside = Path::new(&normalize(&path)).starts_with("/home/me/.ssh");
        let act = Act { path: Fact::Known(host_path(&path)), ..Act::new(Effect::Import) };
        assert!(verdict(&policy, act) == Verdict::Deny || !is_inside);
    });
}
