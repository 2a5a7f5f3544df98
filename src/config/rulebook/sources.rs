//! Reading a policy, with those that it extends.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use guard::resolve::real_path;
use guard::stamps::Stamps;
use policy::syntax::{Document, Fault, Source};
use policy::text;
use policy::text::{nearest, quoted};

pub const SHIPPED: [(&str, &str); 5] = [
    ("default", include_str!("../../../policies/default.toml")),
    ("read-only", include_str!("../../../policies/read-only.toml")),
    ("strict", include_str!("../../../policies/strict.toml")),
    ("confidential", include_str!("../../../policies/confidential.toml")),
    ("observe", include_str!("../../../policies/observe.toml")),
];

pub const WORKSPACE_POLICY: &str = "ghidra-guard.policy.toml";

pub(super) const MAX_POLICY_BYTES: u64 = 1 << 20;
const MAX_EXTENDS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Origin {
    Shipped { name: &'static str, text: &'static str },
    File(PathBuf),
}

impl Origin {
    /// A shipped policy's name, or else a path from `folder`.
    pub(super) fn named(name: &str, folder: &Path) -> Self {
        match SHIPPED.iter().find(|(shipped, _)| *shipped == name) {
            Some((name, text)) => Self::Shipped { name, text },
            None => Self::File(folder.join(name).components().collect()),
        }
    }
}

/// One layer's document, with all that it inherits.
#[derive(Clone, Debug)]
pub(super) struct Written {
    pub(super) origin: Origin,
    pub(super) document: Document,
    /// The name and text of each file that went into it.
    pub(super) sources: Vec<(String, String)>,
    pub(super) is_workspaces: bool,
}

impl Written {
    pub(super) fn read(
        origin: Origin,
        further_keys: &[&str],
        stamps: &mut Stamps,
    ) -> Result<Self, Fault> {
        let mut sources = Vec::new();
        let mut read = |origin: &Origin, further_keys: &[&str]| {
            let source = source(origin, stamps)?;
            sources.push((source.name.clone(), source.text.clone()));
            Document::read(source, further_keys)
        };

        let mut document = read(&origin, further_keys)?;
        let (mut child, mut extends) = (origin.clone(), document.extends.clone());
        for depth in 0.. {
            let Some(name) = extends else { break };
            if depth == MAX_EXTENDS {
                let message = format!("`extends` goes in a circle, or over {MAX_EXTENDS} deep");
                return Err(name.spot.fault(message));
            }
            let folder = if let Origin::File(file) = &child { file.parent() } else { None };
            child = Origin::named(&name.value, folder.unwrap_or(Path::new("/")));
            let parent = read(&child, &[]).map_err(|fault| fault.or_at(&name.spot))?;
            extends = parent.extends.clone();
            document = document.inheriting(parent);
        }
        Ok(Self { origin, document, sources, is_workspaces: false })
    }

    /// An agent may be able to write the workspace's policy, so that can hold nothing that loosens.
    pub(super) fn read_workspace(origin: Origin, stamps: &mut Stamps) -> Result<Self, Fault> {
        let allowed = ["version", "paths", "allow", "ask", "deny", "limit", "test"];
        // A cloned repository could otherwise have an error quote a line of any file.
        if let Origin::File(file) = &origin
            && !real_path(file).starts_with(real_path(file.parent().unwrap_or(file)))
        {
            let message = format!("{} leads out of the workspace", quoted(file.to_string_lossy()));
            return Err(
                Fault::new(message).help("remove the link, and pass the file by `--policy`")
            );
        }
        let source = source(&origin, stamps)?;
        let sources = vec![(source.name.clone(), source.text.clone())];
        let document = Document::read(source, &[])?;
        if let Some(key) = document.keys.iter().find(|key| !allowed.contains(&key.value.as_str())) {
            let fault = key.spot.fault(format!("a workspace's policy cannot have `{}`", key.value));
            return Err(
                fault.help("it holds rules, sets, limits and tests; pass others by `--policy`")
            );
        }
        Ok(Self { origin, document, sources, is_workspaces: true })
    }
}

fn source(origin: &Origin, stamps: &mut Stamps) -> Result<Source, Fault> {
    match origin {
        Origin::Shipped { name, text } => {
            Ok(Source { name: format!("policies/{name}.toml"), text: (*text).to_owned() })
        }
        Origin::File(file) => {
            stamps.watch(file);
            Ok(Source { name: file.to_string_lossy().into_owned(), text: read_text(file)? })
        }
    }
}

pub(super) fn read_text(file: &Path) -> Result<String, Fault> {
    let refuse = |why: String| {
        Fault::new(format!("cannot read the policy {}: {why}", quoted(file.to_string_lossy())))
    };
    let found = fs::metadata(file).map_err(|error| {
        let names = SHIPPED.map(|(name, _)| name);
        let typed = file.file_name().unwrap_or_default().to_string_lossy();
        let help = match nearest(&typed, names) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("name a file, or one of `{}`", names.join("`, `")),
        };
        refuse(error.kind().to_string()).help(help)
    })?;
    if !found.is_file() {
        return Err(refuse("it is not a regular file".into()));
    }
    let mut bytes = Vec::new();
    let read =
        File::open(file).and_then(|file| file.take(MAX_POLICY_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| refuse(error.to_string()))? as u64 > MAX_POLICY_BYTES {
        return Err(refuse(format!("it has over {MAX_POLICY_BYTES} bytes")));
    }
    text::of_file(&bytes).map_err(refuse)
}
