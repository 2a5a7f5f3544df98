//! From settings to a policy: the base, the layers on it, and the guard's own files.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use guard::InForce;
use guard::catalog::Tool;
use guard::stamps::Stamps;
use policy::syntax::{Clause, Fault, Mode, Rule};
use policy::text::quoted;
use policy::{ApprovalRules, Layer, Policy};
use sha2::{Digest, Sha256};

use super::self_test::{Recognise, TestReport};
use super::sources::{Origin, Written};
use super::{WORKSPACE_POLICY, lint, own_files, self_test};
use crate::config::settings::Settings;
use crate::config::user_tools;

#[derive(Clone)]
pub struct Loader {
    pub(super) settings: Arc<Settings>,
    /// What the policy's `tool` and `args` are checked against.
    pub(super) tools: Vec<Arc<Tool>>,
    is_profiled: fn(&str) -> bool,
    pub(super) recognise: Recognise,
    /// Whether the base is the user's `policy.toml` even when that is gone.
    insists_on_users_policy: bool,
}

#[derive(Debug)]
pub struct Loaded {
    pub policy: Arc<Policy>,
    /// The base first, and each layer before what it extends.
    pub files: Vec<String>,
    /// Rules that can never decide, and questions that can never be approved.
    pub warnings: Vec<Fault>,
    /// The `NAME` of every `args.NAME` condition.
    pub tested_args: BTreeSet<String>,
    workspace: Option<Written>,
}

impl Loaded {
    pub(super) fn in_force(&self) -> Arc<InForce> {
        let (files, warnings) = (self.files.clone(), self.warnings.clone());
        Arc::new(InForce { policy: Arc::clone(&self.policy), files, warnings })
    }
}

impl Loader {
    /// `is_profiled` knows the names of other servers' tools.
    pub fn new(
        settings: Arc<Settings>,
        ours: &[Arc<Tool>],
        is_profiled: fn(&str) -> bool,
        recognise: Recognise,
    ) -> Self {
        // A bad declaration is reported by what would offer the tool.
        let users = user_tools::load(settings.scripts_dir.as_deref(), ours).unwrap_or_default();
        Self {
            settings,
            tools: [ours, &users].concat(),
            is_profiled,
            recognise,
            insists_on_users_policy: false,
        }
    }

    /// Tools of ours that give way to a user's own of the same name.
    pub fn with_spare_tools(mut self, spare: &[Arc<Tool>]) -> Self {
        let free = spare.iter().filter(|tool| self.tool(&tool.name).is_none());
        self.tools.extend(free.cloned().collect::<Vec<_>>());
        self
    }

    /// One of ours, or of the user's own.
    pub fn tool(&self, name: &str) -> Option<Arc<Tool>> {
        self.tools.iter().find(|tool| tool.name == name).cloned()
    }

    /// The tool that a call of `name` is judged as, on our own server unless another is named.
    pub fn described(&self, server: Option<&str>, name: &str, args: &policy::Args) -> Arc<Tool> {
        self_test::described(server, name, args, &self.tools, self.recognise)
    }

    pub fn load(&self) -> Result<Loaded, Fault> {
        self.load_stamping(&mut Stamps::default())
    }

    /// The policies `names`, after those in force if the first of them is only a layer.
    pub fn with_a_base(&self, names: Vec<String>) -> Result<Vec<String>, Fault> {
        let Settings { policies, working_dir, config_dir, .. } = &*self.settings;
        let Some(first) = names.first().map(|name| Origin::named(name, working_dir)) else {
            return Ok(names);
        };
        let users = config_dir.join("policy.toml");
        let base = if Written::read(first, &[], &mut Stamps::default())?.document.default.is_some()
        {
            Vec::new()
        } else if !policies.is_empty() {
            policies.clone()
        } else if is_there(&users) {
            vec![users.to_string_lossy().into_owned()]
        } else {
            vec!["default".to_owned()]
        };
        Ok([base, names].concat())
    }

    /// Runs the `[[test]]`s of every layer, the shipped ones too.
    pub fn test(&self) -> Result<Vec<TestReport>, Fault> {
        let layers = self.read_layers(&mut Stamps::default())?;
        let reports = layers.iter().map(|layer| {
            self_test::run(&layer.document, &self.settings, &self.tools, self.recognise)
        });
        Ok(reports.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// From now on, the loss of the user's policy is a fault rather than a return to the default.
    pub(super) fn insist_on_base(&mut self) {
        self.insists_on_users_policy = is_there(&self.settings.config_dir.join("policy.toml"));
    }

    pub(super) fn load_stamping(&self, stamps: &mut Stamps) -> Result<Loaded, Fault> {
        self.compile_and_test(&self.read_layers(stamps)?, stamps)
    }

    /// An agent that breaks the workspace's layer must not hold up changes to the others.
    pub(super) fn load_with_workspace_of(
        &self,
        old: &Loaded,
        stamps: &mut Stamps,
    ) -> Result<Loaded, Fault> {
        let layers = self.read_layers_with(stamps, |_, _| Ok(old.workspace.clone()))?;
        self.compile_and_test(&layers, stamps)
    }

    fn compile_and_test(&self, layers: &[Written], stamps: &Stamps) -> Result<Loaded, Fault> {
        let loaded = self.compile(layers, stamps)?;
        for layer in layers.iter().filter(|layer| matches!(layer.origin, Origin::File(_))) {
            let reports =
                self_test::run(&layer.document, &self.settings, &self.tools, self.recognise)?;
            reports.into_iter().find_map(|report| report.failure).map_or(Ok(()), Err)?;
        }
        Ok(loaded)
    }

    pub(super) fn read_layers(&self, stamps: &mut Stamps) -> Result<Vec<Written>, Fault> {
        self.read_layers_with(stamps, |origin, stamps| {
            Written::read_workspace(origin, stamps).map(Some)
        })
    }

    fn read_layers_with(
        &self,
        stamps: &mut Stamps,
        read_workspace: impl Fn(Origin, &mut Stamps) -> Result<Option<Written>, Fault>,
    ) -> Result<Vec<Written>, Fault> {
        let settings = &self.settings;
        let named = |name: &String| Origin::named(name, &settings.working_dir);
        let mut origins: Vec<_> = settings.policies.iter().map(named).collect();
        let mut optional = |file: &Path| {
            stamps.watch(file);
            is_there(file).then(|| Origin::File(file.to_owned()))
        };
        if origins.is_empty() {
            let users = settings.config_dir.join("policy.toml");
            let found =
                optional(&users).or(self.insists_on_users_policy.then_some(Origin::File(users)));
            origins.push(found.unwrap_or_else(|| named(&"default".to_owned())));
        }
        let workspace =
            settings.workspace.as_ref().and_then(|w| optional(&w.join(WORKSPACE_POLICY)));
        let workspace = workspace.filter(|origin| !origins.contains(origin));
        origins.extend(workspace.clone());
        origins.extend(optional(&settings.system_policy).filter(|o| !origins.contains(o)));

        let mut layers = Vec::new();
        for origin in origins {
            if Some(&origin) == workspace.as_ref() {
                layers.extend(read_workspace(origin, stamps)?);
            } else {
                layers.push(Written::read(origin, &[], stamps)?);
            }
        }
        Ok(layers)
    }

    pub(super) fn compile(&self, written: &[Written], stamps: &Stamps) -> Result<Loaded, Fault> {
        if let Some(base) = written.first().filter(|base| base.document.default.is_none()) {
            let message = "the base policy does not say what happens when no rule matches";
            let fault =
                base.document.keys.first().map_or(Fault::new(message), |k| k.spot.fault(message));
            return Err(fault.help("add `extends = \"default\"`, or `default = \"deny\"`"));
        }
        let places = self.settings.site().places;
        let (mut layers, mut warnings) = (Vec::new(), Vec::new());
        for Written { document, .. } in written {
            layers.push(Layer::compile(document, &places)?);
            warnings.extend(lint::check(document, &self.tools, self.is_profiled)?);
        }
        let own = own_files::OwnFiles::of(&self.settings, stamps.files());
        layers.push(Layer::guarding(&own.patterns(), own.writable().as_deref(), &places)?);

        let sources: Vec<_> = written.iter().flat_map(|layer| &layer.sources).collect();
        let mut hasher = Sha256::new();
        hasher.update(format!("{:?}", (&places.home, &places.workspace, &places.upload_folders)));
        for (_, text) in &sources {
            hasher.update(Sha256::digest(text));
        }
        let policy = Policy::new(layers, hex::encode(hasher.finalize()));
        own.keep_out_of(&policy.sandbox.extra)?;
        warnings.extend(deadlocks(written, &policy.approval));
        let files = sources.into_iter().map(|(name, _)| name.clone()).collect();
        let workspace = written.iter().find(|layer| layer.is_workspaces).cloned();
        Ok(Loaded {
            policy: Arc::new(policy),
            files,
            warnings,
            tested_args: tested_args(written),
            workspace,
        })
    }
}

/// The questions that no one could ever approve. It takes all layers to tell.
fn deadlocks(layers: &[Written], approval: &ApprovalRules) -> Vec<Fault> {
    let documents = layers.iter().map(|layer| &layer.document);
    if let Some(why) = approval.deadlock(&approval.panel, None) {
        let fault = Fault::new("no question can ever be approved").help(why);
        let table = documents.flat_map(|it| &it.keys).rfind(|key| key.value == "approval");
        return vec![table.into_iter().fold(fault, |fault, key| fault.or_at(&key.spot))];
    }
    let deadlock = |rule: &Rule| {
        let mut panel = approval.panel.clone();
        panel.tighten(&rule.panel);
        let message = format!("what rule {} asks can never be approved", quoted(&rule.name));
        approval.deadlock(&panel, None).map(|why| rule.spot.fault(message).help(why))
    };
    let in_force = documents.filter(|document| document.mode != Some(Mode::Observe));
    in_force.flat_map(|document| &document.rules).filter_map(|(_, rule)| deadlock(rule)).collect()
}

fn tested_args(layers: &[Written]) -> BTreeSet<String> {
    let rules = layers.iter().flat_map(|layer| layer.document.all_rules());
    let names = rules.flat_map(|rule| rule.selection.clauses()).filter_map(|clause| match clause {
        Clause::Arg { name, .. } => Some(name.value.clone()),
        _ => None,
    });
    names.collect()
}

/// A file that cannot be looked at may be there, and then its rules must not be passed over.
fn is_there(file: &Path) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    !fs::symlink_metadata(file).is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}
