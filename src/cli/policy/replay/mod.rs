//! `policy replay`: the log's calls, judged again by the function that judged them then.

mod judge;

use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufWriter, StdoutLock, Write};
use std::sync::Arc;

use guard::audit::{Event, Record};
use guard::memory::Marks;
use jiff::tz::TimeZone;
use policy::Past;
use policy::syntax::Fault;
use policy::text::{inert_json, visible};
use serde_json::json;

use self::judge::{Change, Judge, UNDETERMINED};
use super::past::{self, Place, Places, Visitor};
use crate::cli::Failure;
use crate::config::rulebook::SHIPPED;
use crate::config::settings::Settings;
use crate::reports::{Call, Filter, Line, Summary};

struct Replay {
    settings: Settings,
    /// Each remembers the calls of all places, as a guard there would have.
    judges: HashMap<Place, (Judge, Marks)>,
    remembers: bool,
    /// What came before each chosen call that is yet to be visited.
    pasts: HashMap<String, Past>,
    out: BufWriter<StdoutLock<'static>>,
    json: bool,
    calls: u64,
    changed: u64,
    undetermined: u64,
}

pub(super) fn run(settings: &Settings, filter: Filter, json: bool) -> Result<(), Failure> {
    // A relative name must not move with the calls' working directories.
    let anchored = |name: &String| match SHIPPED.iter().find(|(shipped, _)| shipped == name) {
        Some(_) => name.clone(),
        None => settings.working_dir.join(name).to_string_lossy().into_owned(),
    };
    let policies = settings.policies.iter().map(anchored).collect();
    let mut replay = Replay {
        settings: Settings { policies, ..settings.clone() },
        judges: HashMap::new(),
        remembers: false,
        pasts: HashMap::new(),
        out: BufWriter::new(io::stdout().lock()),
        json,
        calls: 0,
        changed: 0,
        undetermined: 0,
    };
    replay.remembers = replay.at(&Place::here(settings))?.0.loaded.policy.remembers();
    if replay.remembers {
        for place in past::places(settings)? {
            // A fault there is reported if a chosen call was made there.
            let _ = replay.at(&place);
        }
    }
    past::each_call(settings, filter, &mut replay)?;

    let Replay { mut out, calls, changed, undetermined, .. } = replay;
    if !json {
        let same = calls - changed - undetermined;
        writeln!(
            out,
            "calls: {calls} ({changed} changed, {undetermined} undetermined, {same} the same)"
        )?;
    }
    Ok(out.flush()?)
}

impl Replay {
    fn at(&mut self, place: &Place) -> Result<&mut (Judge, Marks), Fault> {
        Ok(match self.judges.entry(place.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let there = Arc::new(place.settings(&self.settings).map_err(Fault::new)?);
                let loaded = crate::surfaces::assembly::loader(Arc::clone(&there)).load()?;
                new.insert((Judge { loaded, site: there.site() }, Marks::default()))
            }
        })
    }
}

impl Visitor for Replay {
    fn see(&mut self, line: &Line<'_>, chosen: bool, places: &Places) -> io::Result<()> {
        if !self.remembers {
            return Ok(());
        }
        let Record { time, mut event, .. } = line.record()?;
        if line.fault.is_some() {
            self.judges.values_mut().for_each(|(_, marks)| marks.note_gap(time));
        }
        if let Event::Decision(decision) = &mut event
            && let Some((judge, marks)) = self.judges.get(places.of(decision))
        {
            let before = marks.past(
                &judge.loaded.policy,
                &decision.who,
                decision.team.as_deref(),
                &decision.call,
                time,
            );
            judge.rewrite(decision, &before);
            self.pasts.extend(chosen.then(|| (decision.call.clone(), before)));
        }
        for (judge, marks) in self.judges.values_mut() {
            marks.note(&judge.loaded.policy, time, &event);
        }
        Ok(())
    }

    fn visit(&mut self, call: &Call, place: &Place) -> io::Result<()> {
        self.calls += 1;
        let before = self.pasts.remove(&call.decision.call).unwrap_or_default();
        let (judge, _) = self.at(place).map_err(|fault| io::Error::other(fault.to_string()))?;
        let Some(change) = judge.again(&call.decision, &before) else { return Ok(()) };
        *if change.now == UNDETERMINED { &mut self.undetermined } else { &mut self.changed } += 1;
        let write = if self.json { write_json } else { write_text };
        write(call, &change, &mut self.out)
    }
}

fn write_text(call: &Call, change: &Change, out: &mut impl Write) -> io::Result<()> {
    let time = TimeZone::system().to_datetime(call.time).strftime("%Y-%m-%d %H:%M:%S");
    let Summary { label, who, tool, detail } = Summary::of_decision(&call.decision);
    let rule =
        change.rule.as_ref().map(|rule| format!(" by {}", visible(rule))).unwrap_or_default();
    let note = change.note.as_ref().map(|note| format!(" ({})", visible(note))).unwrap_or_default();
    writeln!(out, "{:>6} {time}  {who} {tool} {detail}", call.seq)?;
    writeln!(out, "       {label} -> {}{rule}{note}", change.now)
}

fn write_json(call: &Call, change: &Change, out: &mut impl Write) -> io::Result<()> {
    let (past, Change { now, rule, note }) = (&call.decision, change);
    let row = json!({
        "seq": call.seq, "time": call.time, "call": past.call, "who": past.who, "tool": past.tool,
        "args": past.args, "was": past.verdict, "now": now, "rule": rule, "note": note, "team": past.team,
    });
    writeln!(out, "{}", inert_json(&row.to_string()))
}
