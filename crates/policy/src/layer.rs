//! One policy file with all that it inherits, compiled.

use std::path::PathBuf;
use std::sync::Arc;

use crate::decision::keep_stricter;
use crate::leaning::Leaning;
use crate::matching::compile::Compiler;
use crate::matching::{Index, Recollection, Scene, Selector};
use crate::syntax::{Clause, Document, Fault, Mode, Selection, Spot};
use crate::{
    Act, Basis, Citation, Effect, Fact, Limit, Panel, Pattern, Places, Ruling, Tables, Verdict,
};

#[derive(Debug)]
pub struct Layer {
    rules: Vec<(Selector, Arc<Citation>, Panel)>,
    limits: Vec<(Selector, Arc<Limit>)>,
    /// Without one, the layer abstains when no rule matches.
    default: Option<Arc<Citation>>,
    mode: Mode,
    sees_origins: bool,
    pub(super) index: Index,
    pub(super) tables: Tables,
}

impl Layer {
    pub fn compile(document: &Document, places: &Places) -> Result<Self, Fault> {
        let cite = |name: &str, verdict, spot: &Spot, why: Option<&String>| {
            let place = Some((spot.file().to_owned(), spot.line()));
            Arc::new(Citation { name: name.to_owned(), verdict, place, why: why.cloned() })
        };

        let mut compiler = Compiler::new(&document.sets, places)?;
        let mut rules = Vec::new();
        for (verdict, rule) in &document.rules {
            let selector = compiler.selector(&rule.selection, Leaning::of(*verdict))?;
            let citation = cite(&rule.name, *verdict, &rule.spot, rule.why.as_ref());
            rules.push((selector, citation, rule.panel.clone()));
        }
        let mut limits = Vec::new();
        for (rate, rule) in &document.limits {
            let limit = Limit {
                name: rule.name.clone(),
                file: rule.spot.file().to_owned(),
                line: rule.spot.line(),
                why: rule.why.clone(),
                rate: *rate,
                is_observed: document.mode == Some(Mode::Observe),
            };
            limits.push((compiler.selector(&rule.selection, Leaning::Tighten)?, Arc::new(limit)));
        }
        let default = document.default.as_ref();
        Ok(Self {
            rules,
            limits,
            default: default.map(|d| cite(Citation::DEFAULT, d.value, &d.spot, None)),
            mode: document.mode.unwrap_or(Mode::Enforce),
            sees_origins: true,
            index: compiler.finish()?,
            tables: document.tables.clone().placed(places),
        })
    }

    /// The layer that denies the guard's own files: each list of patterns, less its exceptions. A
    /// team may also change no host file outside `writable`.
    pub fn guarding(
        own: &[(Vec<Pattern>, Vec<Pattern>)],
        writable: Option<&[Pattern]>,
        places: &Places,
    ) -> Result<Self, Fault> {
        let built_in = |name: &str, why: &str| {
            let (name, why) = (name.to_owned(), Some(why.to_owned()));
            Arc::new(Citation { name, verdict: Verdict::Deny, place: None, why })
        };
        let why = "The guard's own log, policies, cache and project are off limits.";
        let citation = built_in(Citation::GUARD_FILES, why);
        let mut compiler = Compiler::new(&[], places)?;
        let mut rules = Vec::new();
        for (denied, except) in own {
            let selector =
                compiler.selector(&Selection::of_paths(denied, except), Leaning::Tighten)?;
            rules.push((selector, Arc::clone(&citation), Panel::default()));
        }
        if let Some(writable) = writable {
            let mut elsewhere = Selection::of_paths(&[Pattern::exactly("/".as_ref())], writable);
            elsewhere.when.push(Clause::Effect(vec![Effect::Export, Effect::Delete]));
            let why = "A team writes only to its own folder, where its relative paths start.";
            let selector = compiler.selector(&elsewhere, Leaning::Tighten)?;
            rules.push((selector, built_in(Citation::TEAM_FOLDER, why), Panel::default()));
        }
        Ok(Self {
            rules,
            limits: Vec::new(),
            default: None,
            mode: Mode::Enforce,
            // People keep binaries beside the projects that they made from them.
            sees_origins: false,
            index: compiler.finish()?,
            tables: Tables::default(),
        })
    }

    pub(super) fn judge(&self, scene: Scene<'_>, act: &Act, ruling: &mut Ruling) {
        let is_direct = act.basis == Basis::Direct;
        if (act.basis.is_ancestry() && !self.sees_origins) || says_nothing(act) {
            return;
        }
        let seen = self.index.look_at(scene, act);

        let mut strictest = None;
        for (selector, rule, panel) in &self.rules {
            let applies =
                is_direct || (rule.verdict == Verdict::Deny && selector.reaches(act.basis));
            if applies && selector.selects(&seen) {
                keep_stricter(&mut strictest, rule);
                ruling.matched.push(Arc::clone(rule));
                if self.mode == Mode::Enforce {
                    ruling.panel.tighten(panel);
                }
                let earlier = selector.earlier(&seen);
                ruling.reasons.extend(earlier.map(|earlier| (Arc::clone(rule), earlier.clone())));
            }
        }

        let said = strictest.as_ref().or(self.default.as_ref().filter(|_| is_direct));
        match self.mode {
            Mode::Observe => said.into_iter().for_each(|rule| ruling.observe(rule)),
            Mode::Enforce => said.into_iter().for_each(|rule| ruling.enforce(rule)),
        }
        let limits = self.limits.iter().filter(|(only, _)| is_direct && only.selects(&seen));
        ruling.limits.extend(limits.map(|(_, limit)| Arc::clone(limit)));
    }

    /// The `after`s that `act` meets, by their numbers in the policy.
    pub(super) fn meetings(&self, scene: Scene<'_>, act: &Act) -> Vec<usize> {
        // An `origin` is already met by the act that this one repeats.
        let could_meet =
            |after: &Recollection| act.basis != Basis::Origin || after.selector.tests_path();
        if !self.index.afters.iter().any(could_meet)
            || act.basis == Basis::Folder
            || says_nothing(act)
        {
            return Vec::new();
        }
        let seen = self.index.look_at(scene, act);
        let is_met = |selector: &Selector| {
            (act.basis == Basis::Direct || (selector.tightens() && selector.reaches(act.basis)))
                && selector.selects(&seen)
        };
        // An act that only stands for its members must not get the benefit of the doubt.
        let is_real = act.program != Fact::Open && act.path != Fact::Open;
        let met = (scene.first_after..)
            .zip(&self.index.afters)
            .filter(|(_, after)| (is_real || after.selector.tightens()) && is_met(&after.selector));
        met.map(|(number, _)| number).collect()
    }

    pub(super) fn fixed_places(&self) -> &[PathBuf] {
        self.index.fixed_places()
    }
}

fn says_nothing(act: &Act) -> bool {
    act.path.is_absent() && !matches!(act.basis, Basis::Direct | Basis::Source)
}
