//! A call's arguments, by role.

use policy::{Act, Args, EVERY_PROGRAM, Effect, Fact};
use serde_json::Value;

use crate::catalog::{Host, Role, Tool};
use crate::{catalog, json};

pub(super) struct Given<'a> {
    pub(super) tool: &'a Tool,
    pub(super) args: &'a Args,
}

impl<'a> Given<'a> {
    pub(super) fn values(
        &self,
        role: Role,
    ) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        let args = self.args;
        self.tool
            .with_role(role)
            .filter_map(|param| Some((param.name.as_str(), args.get(&param.name)?)))
    }

    pub(super) fn strings(&self, role: Role) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.values(role).flat_map(|(name, value)| {
            json::items(value).iter().filter_map(move |item| Some((name, item.as_str()?)))
        })
    }

    /// The name of the switch in this role, if it is set to `state`.
    pub(super) fn switch(&self, role: Role, state: bool) -> Option<String> {
        self.values(role).find(|(_, value)| **value == state).map(|(name, _)| name.to_owned())
    }

    /// `act` on each program that is named, or with an open program for all; or else as it is.
    pub(super) fn programs(&self, act: &Act) -> Vec<Act> {
        let several: Vec<_> = self.strings(Role::Programs).collect();
        let means_all = several.iter().all(|(_, name)| *name == EVERY_PROGRAM);
        let param = self.tool.with_role(Role::Programs).next();
        let mut acts = Vec::new();
        for (argument, spelled) in
            self.strings(Role::Program).chain(several.into_iter().filter(|_| !means_all))
        {
            let (name, aliases) = match self.tool.host {
                Host::Own => (spelled.to_owned(), Vec::new()),
                _ => {
                    let bare = catalog::program_name(spelled, None);
                    let aliases = vec![spelled.to_owned(), format!("/{bare}"), bare];
                    (catalog::program_name(spelled, self.tool.program_suffix.as_ref()), aliases)
                }
            };
            let is_source = self.tool.param(argument).is_some_and(|param| param.is_source);
            let named = Act {
                effect: if is_source { Effect::Read } else { act.effect },
                argument: Some(argument.to_owned()),
                program: Fact::Known(name),
                aliases,
                ..act.clone()
            };
            if !acts.contains(&named) {
                acts.push(named);
            }
        }
        if self.tool.lists_programs || (param.is_some() && means_all) {
            acts.push(Act {
                argument: param.map(|param| param.name.clone()),
                program: Fact::Open,
                ..act.clone()
            });
        }
        if acts.is_empty() { vec![act.clone()] } else { acts }
    }
}
