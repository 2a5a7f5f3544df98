//! Which imports and strings an analyst would look at first.

use std::sync::LazyLock;

use policy::text::prefix;
use regex::bytes::RegexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::tables::{StringHit, SymbolEntry};

const MOST_STRING_CHARS: usize = 200;

/// On the start of a name, after any underscores. The first that matches counts.
const IMPORTS: [(&str, &str); 8] = [
    (
        "network",
        "socket|connect$|bind$|listen$|accept4?$|recv|send|getaddrinfo|gethostby|curl_|WSA|Internet|Http|WinHttp|URLDownload",
    ),
    ("processes", "system$|popen|exec[lv]|v?fork|posix_spawn|CreateProcess|ShellExecute|WinExec"),
    (
        "other processes",
        "ptrace|process_vm|OpenProcess$|(Read|Write)ProcessMemory|CreateRemoteThread|SetWindowsHook|IsDebuggerPresent",
    ),
    ("code loading", "dl(open|sym)|mprotect|LoadLibrary|GetProcAddress|Virtual(Alloc|Protect)"),
    ("cryptography", "crypt|B?Crypt|EVP_|SSL_|AES_|RSA_|MD5|SHA|mbedtls_|gnutls_"),
    (
        "unchecked copies",
        "gets$|st[rp]cpy$|strcat$|v?sprintf$|wcs(cpy|cat)$|lstr(cpy|cat)[AW]$|(isoc99_)?s?scanf",
    ),
    ("privileges", "set(e|re|res)?[ug]id|chroot|AdjustToken|Reg(Set|Create|Delete)|CreateService"),
    ("files", "f?open(at)?(64)?$|unlink|rename|chmod|CreateFile|DeleteFile|MoveFile"),
];

const STRINGS: [(&str, &str); 7] = [
    ("url", r"\b[a-z][a-z0-9+]{1,9}://\w"),
    ("address", r"(^|[^.\w])\d{1,3}(\.\d{1,3}){3}($|[^.\w])|\w@[\w-]+\.[a-z]{2,}"),
    (
        "secret",
        r"(?i)passw|secret|token|api.?key|private key|licen[cs]e key|access (granted|denied)|flag\{",
    ),
    ("command", r"(?i)/bin/(ba)?sh|cmd\.exe|powershell|\bselect .+ from "),
    ("path", r"^(/[\w.-]+){2,}|^[A-Za-z]:\\|^HKEY_|(?i)^software\\"),
    ("version", r"(?i)\bv(ersion)? ?\d+\.\d+"),
    ("usage", r"(?i)^usage"),
];

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use them")]
static PATTERNS: LazyLock<[RegexSet; 2]> = LazyLock::new(|| {
    let imports = IMPORTS.map(|(_, names)| format!("(?-u)^_*({names})"));
    let strings = STRINGS.map(|(_, text)| format!("(?-u){text}"));
    [RegexSet::new(imports), RegexSet::new(strings)].map(|set| set.expect("valid regexes"))
});

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct NotableGroup {
    pub category: String,
    pub total: usize,
    pub names: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct NotableString {
    pub category: String,
    pub address: String,
    pub value: String,
}

pub fn imports(all: &[SymbolEntry], limit: usize) -> Vec<NotableGroup> {
    let [patterns, _] = &*PATTERNS;
    let mut groups = IMPORTS.map(|(category, _)| NotableGroup {
        category: category.to_owned(),
        total: 0,
        names: Vec::new(),
    });
    for import in all {
        if let Some(group) = patterns
            .matches(import.name.as_bytes())
            .iter()
            .next()
            .and_then(|nth| groups.get_mut(nth))
        {
            group.total += 1;
            group.names.extend((group.total <= limit).then(|| import.name.clone()));
        }
    }
    groups.into_iter().filter(|group| group.total > 0).collect()
}

/// The categories take turns, so that a hundred paths cannot crowd out the one URL.
pub fn strings(all: &[StringHit], limit: usize) -> Vec<NotableString> {
    let [_, patterns] = &*PATTERNS;
    let mut seen = [0; STRINGS.len()];
    let mut found: Vec<_> = (all.iter())
        .filter_map(|string| {
            let nth = patterns.matches(string.value.as_bytes()).iter().next()?;
            let turn = seen.get_mut(nth).map(|seen| std::mem::replace(seen, *seen + 1))?;
            Some(((turn, nth), STRINGS.get(nth)?.0, string))
        })
        .collect();
    found.sort_by_key(|(order, ..)| *order);
    let notable = |(_, category, string): (_, &str, &StringHit)| NotableString {
        category: category.to_owned(),
        address: string.address.clone(),
        value: prefix(&string.value, MOST_STRING_CHARS).to_owned(),
    };
    found.into_iter().take(limit).map(notable).collect()
}
