//! Which tools the guard offers for an upstream.

use std::sync::Arc;

use guard::audit::Event;
use guard::error::CallError;
use policy::text::{quoted, visible};

use super::profile::Profile;
use super::profile::describe::Describer;
use super::server::{Offer, State};
use super::{Change, Pins, Upstream, translate};
use crate::tools::code;

/// OpenAI's limit, less what a client puts in front, such as `mcp__ghidra__`.
const MAX_NAME_CHARS: usize = 64 - 13;

impl Upstream {
    pub(super) fn describer<'a>(&'a self, server: &'a str, profile: &'a Profile) -> Describer<'a> {
        Describer { server, prefix: &self.config.prefix, host: self.host(), profile }
    }

    fn profile(&self, pins: &Pins) -> Arc<Profile> {
        // By all that was ever pinned, so that dropping a tool does not shake off a profile's denials.
        self.chosen_profile
            .clone()
            .unwrap_or_else(|| Profile::detect(|tool| pins.pinned.contains_key(tool)))
    }

    /// Holds what the server lists against the pins. Each change is logged before it is stored.
    pub(super) fn pin(
        &self,
        tools: &[rmcp::model::Tool],
        instructions: &str,
    ) -> Result<(), CallError> {
        let pins = self.pins.update(|pins| {
            let mut news = pins.see(tools);
            news.extend(pins.see_instructions(instructions));
            pins.server = self.server_name(&self.profile(pins));
            pins.source = self.config.parsed_url().map_or_else(
                || self.config.command.join(" "),
                |url| format!("{}{}", url.origin().ascii_serialization(), url.path()),
            );
            guard::credentials::mask(&mut pins.source);
            news.into_iter().try_for_each(|(tool, change)| {
                self.guard.log.record(&Event::Pin {
                    server: pins.server.clone(),
                    tool,
                    change: change.into(),
                })
            })
        })?;
        self.publish(&pins);
        Ok(())
    }

    /// Offers what `pins` allow, and tells clients if that is new.
    pub(super) fn publish(&self, pins: &Pins) {
        let definitions: Vec<_> = pins.offered().cloned().collect();
        let withheld: Vec<_> =
            pins.changed.keys().filter(|tool| pins.listed.contains(tool)).cloned().collect();
        let profile = self.profile(pins);
        let translated = translate::offered(&profile.name).filter(|_| self.config.translate);
        let withholds_instructions = pins.changed_instructions.is_some();
        let instructions = pins
            .instructions
            .clone()
            .filter(|_| !withholds_instructions && translated.is_none())
            .unwrap_or_default();
        let before = self.offer.borrow().clone();
        let has_same_tools = before
            .as_ref()
            .is_some_and(|old| old.definitions == definitions && old.withheld == withheld);
        if has_same_tools
            && before.as_ref().is_some_and(|old| {
                old.instructions == instructions
                    && old.withholds_instructions == withholds_instructions
            })
        {
            return;
        }

        let server = self.server_name(&profile);
        let describer = self.describer(&server, &profile);
        let tools: Vec<_> = match translated {
            Some(ours) => {
                ours.iter().filter_map(|name| describer.translated(name)).map(Arc::new).collect()
            }
            None => {
                // Another guard's code would make its calls behind this one's back. Ours stands in.
                let is_code = |name: &str| profile.has_our_tools && code::tool(name).is_some();
                let theirs = definitions.iter().filter(|tool| !is_code(&tool.name));
                theirs.map(|tool| Arc::new(describer.tool(tool))).collect()
            }
        };
        let offer = Offer {
            server,
            profile,
            tools,
            definitions,
            withheld,
            instructions,
            withholds_instructions,
        };
        self.point_out(&offer, before.is_none());
        self.offer.send_replace(Some(Arc::new(offer)));
        // A client that waited for the first list gets it as its answer.
        if !has_same_tools && (before.is_some() || !matches!(*self.state.borrow(), State::Starting))
        {
            let _ = self.changes.send(Change::Tools);
        }
    }

    fn point_out(&self, offer: &Offer, is_first: bool) {
        let Offer { server, profile, .. } = offer;
        for tool in &offer.withheld {
            tracing::warn!(
                "{server}: {} has changed, and is withheld until `ghidra-guard pins accept`",
                quoted(tool)
            );
        }
        if offer.withholds_instructions {
            tracing::warn!(
                "{server}: its instructions have changed, and are withheld until `ghidra-guard pins accept`"
            );
        }
        if !is_first {
            return;
        }
        if profile.name.is_empty() {
            tracing::warn!(
                "{server}: no profile describes its tools, so their effect is `unknown`"
            );
        }
        if self.config.translate
            && !profile.has_our_tools
            && translate::offered(&profile.name).is_none()
        {
            tracing::warn!(
                "{server}: our tools cannot be translated for it, so its own are offered"
            );
        }
        if let Some(notice) = &profile.notice
            && !self.config.command.is_empty()
            && !self.config.command.contains(&notice.unless_flag)
        {
            tracing::warn!("{server}: {}", visible(&notice.text));
        }
        for tool in offer.tools.iter().filter(|tool| tool.name.len() > MAX_NAME_CHARS) {
            tracing::warn!(
                "{server}: some clients refuse a name as long as {}",
                quoted(&tool.name)
            );
        }
    }
}
