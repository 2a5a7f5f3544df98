//! What is declared about a tool.

use std::sync::{Arc, LazyLock};

use policy::{Args, Effect};
use regex::Regex;
use schemars::Schema;

use super::{Also, Form, Host, Param, Role, Scripted};

/// What policies and the log call our own engine.
pub const OWN_SERVER: &str = "ghidra";

/// The schema of a result, which is made when it is first wanted.
pub type Returns = Arc<LazyLock<Schema>>;

#[derive(Clone, Copy, Debug)]
pub enum Uploads {
    Stored,
    OfChats,
}

/// What a compact result goes without, beside nulls.
#[derive(Clone, Copy, Debug)]
pub enum Spares {
    Nothing,
    /// The field of this name, at any depth.
    Field(&'static str),
    /// The rows of `results` that are `ok`, unless the call is a dry run.
    GoodRows,
}

impl Spares {
    pub fn is_field(self, name: &str) -> bool {
        matches!(self, Self::Field(field) if field == name)
    }
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub server: String,
    /// Other names that a rule's `tool` meets, such as that of our own tool that does the same.
    pub aliases: Vec<String>,
    pub description: String,
    /// What every call does. The roles of the arguments can add more: see [`Self::effects`].
    pub effect: Effect,
    pub params: Vec<Param>,
    /// Whether arguments beyond `params` are passed on, as guessed paths, instead of refused.
    pub open_ended: bool,
    /// Whether the result names every program, so that denied ones must be left out.
    pub lists_programs: bool,
    /// The same for the files of a folder.
    pub lists_files: Option<Uploads>,
    /// For a client's own tool, of which only the paths are judged: what it may do to them.
    pub paths_only: Vec<Effect>,
    /// Whether its `program` stands for that program's history.
    pub is_about_history: bool,
    pub returns: Option<Returns>,
    pub spares: Spares,

    pub host: Host,
    pub form: Form,
    /// The start of `name` that its server does not know.
    pub prefix: String,
    pub also: Vec<Also>,
    /// What its server appends to the name of a program.
    pub program_suffix: Option<Regex>,
    pub scripted: Option<Arc<Scripted>>,
}

impl Tool {
    pub fn new(name: &str, effect: Effect, description: &str) -> Self {
        Self {
            name: name.to_owned(),
            server: OWN_SERVER.to_owned(),
            aliases: Vec::new(),
            description: description.to_owned(),
            effect,
            params: Vec::new(),
            open_ended: false,
            lists_programs: false,
            lists_files: None,
            paths_only: Vec::new(),
            is_about_history: false,
            returns: None,
            spares: Spares::Nothing,
            host: Host::Own,
            form: Form::Ours,
            prefix: String::new(),
            also: Vec::new(),
            program_suffix: None,
            scripted: None,
        }
    }

    /// A tool of `server` about which nothing is known.
    pub fn unknown(server: &str, name: &str) -> Self {
        Self { server: server.to_owned(), open_ended: true, ..Self::new(name, Effect::Unknown, "") }
    }

    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(move |param| param.role == role)
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.with_role(role).next().is_some()
    }

    /// Every effect that some call of this tool can have.
    pub fn effects(&self) -> Vec<Effect> {
        let added = self.params.iter().filter_map(|param| param.role.added_effect());
        let mut effects = vec![self.effect];
        for effect in added.chain(self.also.iter().map(|also| also.effect)) {
            if !effects.contains(&effect) {
                effects.push(effect);
            }
        }
        effects
    }

    /// Whether its arguments and result are as we declared them, and not as a user or a server did.
    pub fn is_built_in(&self) -> bool {
        matches!(self.form, Form::Ours) && self.returns.is_some()
    }

    /// The code among a call's arguments, if this tool runs any.
    pub(crate) fn python<'a>(&self, args: &'a Args) -> Option<&'a str> {
        args.get(&self.with_role(Role::Python).next()?.name)?.as_str()
    }

    /// What code returns is its caller's own, nulls too.
    pub fn can_be_compact(&self) -> bool {
        self.is_built_in() && !self.has_role(Role::Python)
    }

    pub fn is_paged(&self) -> bool {
        self.is_built_in() && self.param("offset").is_some()
    }

    pub fn runs_a_script(&self) -> bool {
        self.scripted.is_some() || self.has_role(Role::ScriptName)
    }

    pub fn is_read_only(&self) -> bool {
        self.effects() == [Effect::Read] || self.emulates()
    }

    /// Whether it reads a program by running its code, which is `compute` too.
    pub fn emulates(&self) -> bool {
        self.effects() == [Effect::Read, Effect::Compute]
            && self.also.iter().all(|also| also.when.is_none())
    }

    /// Whether some call can lose what was there before.
    pub fn is_destructive(&self) -> bool {
        let keeps = |effect| matches!(effect, Effect::Read | Effect::Edit | Effect::Import);
        !self.effects().into_iter().all(keeps)
    }

    pub fn is_open_world(&self) -> bool {
        matches!(self.effect, Effect::Script | Effect::Network | Effect::Unknown)
    }
}
