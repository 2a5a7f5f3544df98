//! Case files: policy tests that run against real files and links in a temporary folder.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use async_trait::async_trait;
use guard::call::Transport;
use guard::error::CallError;
use guard::json::each_string_mut;
use guard::resolve::{Inventory, Outline, Program, Rehearsal, Site, real_path, resolve};
use guard::stamps::Stamps;
use policy::syntax::{Fault, Test, TestCall};
use policy::text::quoted;
use policy::{Policy, Verdict};
use serde::Deserialize;
use serde_json::Value;

use super::self_test::{Outcome, Story, TestReport};
use super::sources::{Origin, Written, read_text};
use super::{Loader, WORKSPACE_POLICY, self_test};
use crate::config::settings::Settings;

/// What a case file has beyond a policy's keys.
#[derive(Deserialize)]
struct Scene {
    #[serde(default)]
    files: BTreeMap<String, Entry>,
    /// Each program in the project, with the path that it was imported from.
    #[serde(default)]
    programs: BTreeMap<String, String>,
    /// The names of the types that every program has.
    #[serde(default)]
    types: Vec<String>,
}

const SCENE_KEYS: [&str; 3] = ["files", "programs", "types"];

#[derive(Deserialize)]
#[serde(untagged, expecting = "a text, or a table with `hex`, `link`, `hard_link` or `kind`")]
enum Entry {
    Text(String),
    Hex { hex: String },
    Link { link: String },
    HardLink { hard_link: String },
    Special { kind: Special },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Special {
    Executable,
    Folder,
    Fifo,
}

/// A case file with `default` or `extends` is its own policy. Any other is a layer on `loader`'s.
pub async fn run_cases(file: &Path, loader: &Loader) -> Result<Vec<TestReport>, Fault> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Fault::new(format!("cannot set up {}: {cause}", quoted(file.to_string_lossy())))
    };
    let mut stamps = Stamps::default();
    let case = Written::read(Origin::File(file.to_owned()), &SCENE_KEYS, &mut stamps)?;
    let scene: Scene = toml::from_str(&read_text(file)?).map_err(|error| refuse(&error))?;
    let folder = tempfile::tempdir().map_err(|error| refuse(&error))?;
    let stage = Stage { root: real_path(folder.path()) };
    let project = stage.build(scene).map_err(|error| refuse(&error))?;

    let tests = case.document.tests.clone();
    let stands_alone = case.document.default.is_some();
    let mut layers = if stands_alone { Vec::new() } else { loader.read_layers(&mut stamps)? };
    layers.push(case);
    let staged_layer = stage.root.join("ws").join(WORKSPACE_POLICY);
    stamps.watch(&staged_layer);
    if staged_layer.exists() {
        layers.push(Written::read_workspace(Origin::File(staged_layer), &mut stamps)?);
    }
    let mut loader = loader.clone();
    loader.settings = Arc::new(stage.settings(&loader.settings));
    let policy = loader.compile(&layers, &stamps)?.policy;

    let (site, project) = (Arc::new(loader.settings.site()), Arc::new(project));
    let mut reports = Vec::new();
    for mut test in tests {
        for call in test.before.iter_mut().map(|(call, _)| call).chain([&mut test.call]) {
            let fill = |value| each_string_mut(value, &mut |s| *s = stage.fill(s));
            call.args.values_mut().for_each(fill);
        }
        reports.push(self_test::report(
            &test,
            &outcome(&test, &policy, &loader, &site, &project).await,
        ));
    }
    Ok(reports)
}

async fn outcome(
    test: &Test,
    policy: &Arc<Policy>,
    loader: &Loader,
    site: &Arc<Site>,
    project: &Arc<Project>,
) -> Outcome {
    let resolved = async |call: &TestCall| {
        let checked = Arc::new(self_test::checked(call, policy, &loader.tools, loader.recognise)?);
        let mut resolved = resolve(&checked, None, site, Some(project.clone())).await;
        let caller = checked.caller(Transport::Cli);
        resolved.settle_doubts(project.as_ref(), &checked, &caller).await?;
        let acts = Outline::assuming_origins(resolved.acts, &call.origins, site);
        Ok::<_, CallError>((checked, acts, resolved.reach))
    };
    let mut story = Story::default();
    for (earlier, ago) in &test.before {
        let (call, acts, _) = resolved(earlier).await.map_err(self_test::in_before)?;
        story.add(&call, &acts, *ago);
    }
    let (call, acts, reach) = resolved(&test.call).await?;
    let decision = story.decide(&call, &acts, Duration::ZERO);
    match reach {
        Err(error) if decision.verdict != Verdict::Deny => Err(error),
        _ => Ok((acts, decision)),
    }
}

/// A made-up machine: `~` is `home/` and `./` is `ws/`, both below `{root}`.
struct Stage {
    root: PathBuf,
}

impl Stage {
    fn fill(&self, text: &str) -> String {
        text.replace("{root}", &self.root.to_string_lossy())
    }

    fn path(&self, written: &str) -> PathBuf {
        match written.strip_prefix("~/") {
            Some(rest) => self.root.join("home").join(rest),
            None => self.root.join("ws").join(self.fill(written)),
        }
    }

    /// A case file can come from anywhere, so it gets to write and link only below the root.
    fn inside(&self, written: &str) -> io::Result<PathBuf> {
        let path = self.path(written);
        let is_plain = path.components().all(|component| component != Component::ParentDir);
        if is_plain && real_path(&path).starts_with(&self.root) {
            Ok(path)
        } else {
            Err(io::Error::other(format!("{} is outside the temporary folder", quoted(written))))
        }
    }

    fn build(&self, scene: Scene) -> io::Result<Project> {
        fs::create_dir(self.root.join("home"))?;
        fs::create_dir(self.root.join("ws"))?;
        let mut files: Vec<_> = scene.files.iter().collect();
        files
            .sort_by_key(|(_, entry)| matches!(entry, Entry::Link { .. } | Entry::HardLink { .. }));
        for (written, entry) in files {
            let path = self.inside(written)?;
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            match entry {
                Entry::Text(text) => fs::write(path, text)?,
                Entry::Hex { hex } => {
                    fs::write(path, hex::decode(hex.replace(' ', "")).map_err(io::Error::other)?)?;
                }
                Entry::Link { link } => symlink(self.path(link), path)?,
                Entry::HardLink { hard_link } => fs::hard_link(self.inside(hard_link)?, path)?,
                Entry::Special { kind: Special::Folder } => fs::create_dir_all(path)?,
                Entry::Special { kind: Special::Executable } => {
                    fs::write(path, b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0")?;
                }
                Entry::Special { kind: Special::Fifo } => {
                    let made = std::process::Command::new("mkfifo").arg(path).status()?;
                    made.success()
                        .then_some(())
                        .ok_or_else(|| io::Error::other("mkfifo failed"))?;
                }
            }
        }
        let program =
            |(name, origin): (String, String)| Program::named(name, Some(self.path(&origin)));
        Ok(Project {
            programs: scene.programs.into_iter().map(program).collect(),
            types: scene.types,
        })
    }

    fn settings(&self, real: &Settings) -> Settings {
        Settings {
            working_dir: self.root.join("ws"),
            workspace: Some(self.root.join("ws")),
            user_home: Some(self.root.join("home")),
            home: self.path("~/.local/state/ghidra-guard"),
            cache: self.path("~/.cache/ghidra-guard"),
            config_dir: self.path("~/.config/ghidra-guard"),
            scripts_dir: Some(self.path("~/ghidra_scripts")),
            project_location: self.path("projects"),
            project_name: "headless-mcp".into(),
            upload_dir: self.path("projects/samples"),
            chat_uploads_dir: None,
            team: None,
            ..real.clone()
        }
    }
}

/// The project that a case file describes.
struct Project {
    programs: Vec<Program>,
    types: Vec<String>,
}

#[async_trait]
impl Inventory for Project {
    async fn programs(&self) -> Result<Vec<Program>, CallError> {
        Ok(self.programs.clone())
    }

    async fn replaces_types(&self, rehearsal: &Rehearsal) -> Result<Vec<bool>, CallError> {
        let replaces = |edit: &Value| {
            let declaration = edit.get("c").and_then(Value::as_str).unwrap_or_default();
            let mut words = declaration.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(|word| self.types.iter().any(|name| name == word))
        };
        Ok(rehearsal.edits.iter().map(replaces).collect())
    }
}
