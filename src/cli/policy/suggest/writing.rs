//! Needs as the text of a policy. A name from the log stays a name: never a glob, never TOML.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use guard::catalog::OWN_SERVER;
use policy::text::{is_hidden, quoted};
use policy::{Effect, Verdict};
use serde_json::Value;

use super::needs::{Example, Kind, Need, Needs};

const LINE_CHARS: usize = 100;
const MAX_LISTED_SECRETS: usize = 20;

const PREAMBLE: &str = r#"# It allows what they did and no more. That an agent did something does not make it right, so read
# every rule. `ghidra-guard policy replay FILE` lists the past calls that it would not let through.

version = 1
default = "deny"

[[deny]]
name = "secret-paths"
path = "@secrets"
why = "Credentials stay out of the analysis."

[[deny]]
name = "secret-content"
content = "credentials"
why = "Credentials stay out of the analysis."
"#;

pub(super) fn rules(needs: &Needs) -> String {
    let mut text =
        format!("# Suggested from {} of the calls in the audit log.\n{PREAMBLE}", needs.calls);
    if !needs.secrets.is_empty() {
        text += "\n# Calls reached for these secrets. They stay denied:\n";
        for secret in needs.secrets.iter().take(MAX_LISTED_SECRETS) {
            let _ = writeln!(text, "#   {}", quoted(secret));
        }
    }
    let mut names = BTreeMap::<String, usize>::new();
    for (kind, need) in &needs.rules {
        let plain = kind.who.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let name = format!("{plain}-{}", kind.effect);
        let uses = names.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1);
        text += &rule(&if *uses == 1 { name } else { format!("{name}-{uses}") }, kind, need);
    }
    text
}

/// What destroys, or cannot be pinned down, is left to a person.
fn verdict(kind: &Kind, need: &Need) -> Verdict {
    let is_pinned = !need.scripts.is_empty() && need.scripts.iter().all(|(_, hash)| hash.is_some());
    match kind.effect {
        Effect::Read | Effect::Edit | Effect::Import | Effect::Export | Effect::Compute => {
            Verdict::Allow
        }
        Effect::Script if is_pinned => Verdict::Allow,
        Effect::Script | Effect::Delete | Effect::Network | Effect::Unknown => Verdict::Ask,
    }
}

fn rule(name: &str, kind: &Kind, need: &Need) -> String {
    let mut text = String::from("\n");
    for (script, hash) in
        need.scripts.iter().filter_map(|(name, hash)| Some((name, hash.as_ref()?)))
    {
        let _ = writeln!(text, "# {} was sha256:{hash}", quoted(script));
    }
    let _ = writeln!(text, "[[{}]]\nname = {}", verdict(kind, need), string(name));
    let script = |(name, hash): &(String, Option<String>)| match hash {
        Some(hash) => format!("sha256:{hash}"),
        None => name_glob(name),
    };
    let is_content_known = !need.contents.contains("");
    let conditions: [(_, BTreeSet<_>); 9] = [
        ("who", [name_glob(&kind.who)].into()),
        ("team", kind.team.iter().cloned().collect()),
        ("server", [name_glob(&kind.server)].into()),
        ("effect", [kind.effect.to_string()].into()),
        ("tool", need.tools.iter().map(|tool| name_glob(tool)).collect()),
        ("program", need.programs.iter().map(|program| name_glob(program)).collect()),
        ("path", need.paths.iter().map(|path| path_glob(path)).collect()),
        ("content", need.contents.iter().filter(|_| is_content_known).cloned().collect()),
        ("script", need.scripts.iter().map(script).collect()),
    ];
    for (key, items) in conditions {
        let items: Vec<_> = items.iter().map(|item| string(item)).collect();
        let _ = match (items.as_slice(), items.join(", ")) {
            ([], _) => Ok(()),
            ([only], _) => writeln!(text, "{key} = {only}"),
            (_, line) if key.len() + line.len() + 5 <= LINE_CHARS => {
                writeln!(text, "{key} = [{line}]")
            }
            _ => writeln!(text, "{key} = [\n  {},\n]", items.join(",\n  ")),
        };
    }
    text
}

/// Each as a whole table.
pub(super) fn tests(needs: &Needs) -> Vec<String> {
    let mut tests = Vec::new();
    for (kind, need) in &needs.rules {
        for (tool, example) in &need.examples {
            let new = test(&kind.who, kind, &kind.server, tool, example, verdict(kind, need));
            tests.extend((!tests.contains(&new)).then_some(new));
        }
    }
    let mut examples =
        needs.rules.iter().flat_map(|(kind, need)| need.examples.iter().map(move |e| (kind, e)));
    if let Some((kind, (tool, example))) = examples.next() {
        tests.push(test("someone-else", kind, &kind.server, tool, example, Verdict::Deny));
        let args = [("binary_path".to_owned(), "~/.ssh/id_ed25519".into())].into_iter().collect();
        let secret = Example { args, content: None, sha256: None };
        tests.push(test(&kind.who, kind, OWN_SERVER, "analyze_binary", &secret, Verdict::Deny));
    }
    tests
}

fn test(
    who: &str,
    kind: &Kind,
    server: &str,
    tool: &str,
    example: &Example,
    expect: Verdict,
) -> String {
    let keys = [
        ("who", Some(string(who))),
        ("team", kind.team.as_deref().map(string)),
        ("server", (server != OWN_SERVER).then(|| string(server))),
        ("tool", Some(string(tool))),
        ("args", (!example.args.is_empty()).then(|| inline(&example.args.clone().into()))),
        ("content", example.content.map(|content| string(&content.to_string()))),
        ("sha256", example.sha256.as_deref().map(string)),
        ("expect", Some(string(&expect.to_string()))),
    ];
    let lines = keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?)));
    format!("\n[[test]]\n{}", lines.collect::<String>())
}

fn name_glob(name: &str) -> String {
    let escaped = |c| ["*?[]{}\\".contains(c).then_some('\\'), Some(c)];
    name.chars().flat_map(escaped).flatten().collect()
}

/// A pattern has no way to say a backslash, which it takes for a separator.
fn path_glob(path: &str) -> String {
    globset::escape(path).replace('\\', "?")
}

/// TOML's writers leave direction marks as they are, and a policy is there to be read.
fn string(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() || is_hidden(c) => format!("\\U{:08X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

/// TOML has no null, and no integer beyond 63 bits.
fn inline(value: &Value) -> String {
    let key = |key: &str| {
        let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_bare { key.to_owned() } else { string(key) }
    };
    match value {
        Value::String(text) => string(text),
        Value::Number(number) if number.is_u64() && !number.is_i64() => string(&number.to_string()),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().filter(|item| !item.is_null()).map(inline).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, field)| !field.is_null());
            let fields: Vec<_> =
                fields.map(|(k, field)| format!("{} = {}", key(k), inline(field))).collect();
            format!("{{ {} }}", fields.join(", "))
        }
        other => other.to_string(),
    }
}
