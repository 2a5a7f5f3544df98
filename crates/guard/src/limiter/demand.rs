//! What a call asks of each limit that it meets.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use policy::{Act, Basis, Count, Decision, Effect, Limit, Per};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::resolve::{Checked, Resolved};

pub(crate) struct Demand {
    pub(super) limit: Arc<Limit>,
    /// Names the count. It lasts through a reload, and is the same in every process.
    pub(super) key: String,
    /// What is known before the call runs.
    pub(super) amount: u64,
    pub(super) output: Option<Output>,
}

/// Bytes that can be counted only once the call has ended.
pub(super) enum Output {
    Result,
    Files(Vec<PathBuf>),
}

impl Demand {
    /// Leaves out a limit on files or bytes of which the call has none.
    pub(crate) fn all(call: &Checked, resolved: &Resolved, decision: &Decision) -> Vec<Self> {
        let demands = decision.limits().into_iter().map(|limit| {
            let standing = decision.standing(&resolved.acts);
            let met = standing.filter(|(_, it)| it.limits.iter().any(|it| Arc::ptr_eq(it, limit)));
            let met: Vec<_> = met.map(|(act, _)| act).collect();
            let (amount, output) = match limit.rate.count {
                Count::Calls => (1, None),
                Count::Files => (files(&met, resolved).len() as u64, None),
                Count::Bytes => (files(&met, resolved).values().sum(), output(&met, resolved)),
            };
            Self { limit: Arc::clone(limit), key: key(call, limit), amount, output }
        });
        demands.filter(|demand| demand.amount > 0 || demand.output.is_some()).collect()
    }
}

fn key(Checked { who, team, .. }: &Checked, limit: &Limit) -> String {
    let Limit { file, name, is_observed, rate, .. } = limit;
    let who = Some(who).filter(|_| rate.per == Per::Who);
    hex::encode(Sha256::digest(json!([team, who, file, name, is_observed, rate.count]).to_string()))
}

/// The host files that `acts` import or export, each with its size as far as that is known. A
/// container is not among them, as only its member is taken in.
fn files<'a>(acts: &[&'a Act], resolved: &Resolved) -> BTreeMap<&'a str, u64> {
    let file = |act: &'a Act| {
        let size = match (act.effect, act.sha256.known()) {
            (Effect::Import, Some(sha256)) => resolved.reach.as_ref().ok()?.size_of(sha256)?,
            (Effect::Import | Effect::Export, _) => 0,
            _ => return None,
        };
        let path = act.path.known()?;
        Some((path.resolved.as_deref().unwrap_or(&path.given), size))
    };
    acts.iter().copied().filter_map(file).collect()
}

fn output(met: &[&Act], resolved: &Resolved) -> Option<Output> {
    let exports = resolved.acts.iter().filter(|act| act.effect == Effect::Export);
    let exports = exports.filter(|act| act.basis == Basis::Direct);
    let written = exports.filter_map(|act| act.path.known()?.resolved.as_ref());
    let written: Vec<_> = written.map(PathBuf::from).collect();
    let output = if written.is_empty() { Output::Result } else { Output::Files(written) };
    met.iter().any(|act| act.effect != Effect::Import).then_some(output)
}
