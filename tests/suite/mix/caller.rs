//! One client, which draws its calls at random.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::CALLERS;
use super::model::{Model, SECRET};
use crate::engine::repair::tiny;
use crate::http::agent::Agent;
use crate::http::surface::{Outcome, Surface};
use crate::support::web::Visitor;
use crate::support::{Client, Era, World};
use crate::tools::every_tool;
use crate::tools::lab::{rows, setting, text};

/// Each caller keeps its counter in a comment on one of these functions of `sample`.
const PLACES: [&str; CALLERS] =
    ["main", "left", "right", "diamond", "magic", "chain_a", "chain_b", "chain_c"];

pub struct Caller<'a> {
    nth: usize,
    surface: Surface,
    random: fastrand::Rng,
    catalog: Vec<(String, Value)>,
    /// One call in so many is not a quick read.
    rarity: usize,
    visitor: Visitor,
    world: &'a World,
    model: &'a Model,
}

fn connect(nth: usize, world: &World, visitor: &Visitor) -> Surface {
    let era = if nth < CALLERS / 2 { Era::Legacy } else { Era::Stateless };
    match nth % 3 {
        0 => Surface::Stdio(Client::start(
            world.command(&["serve", "--as", &Model::name(nth)]),
            era,
            None,
        )),
        1 => Surface::Plain(visitor.clone(), "/api/"),
        _ => Surface::Mcp(Agent::new(visitor, era)),
    }
}

impl<'a> Caller<'a> {
    pub fn new(
        nth: usize,
        seed: u64,
        world: &'a World,
        visitor: Visitor,
        model: &'a Model,
    ) -> Self {
        let (surface, random) =
            (connect(nth, world, &visitor), fastrand::Rng::with_seed(seed << 8 | nth as u64));
        let (catalog, rarity) = (every_tool::calls(), setting("MIX_RARITY", 1));
        Self { nth, surface, random, catalog, rarity, visitor, world, model }
    }

    pub fn act(&mut self) {
        match self.random.usize(..self.rarity * 8) {
            0 => self.count_up(),
            1 => self.read_a_counter(),
            2..=4 => {
                let dealt = self.model.undealt.lock().pop();
                let is_abandoned = dealt.is_none() && self.random.usize(..3) == 0;
                let (tool, args) =
                    dealt.or_else(|| self.random.choice(&self.catalog).cloned()).unwrap();
                let args = self.aimed(&tool, args);
                if is_abandoned { self.abandon(&tool, &args) } else { _ = self.call(&tool, &args) }
            }
            _ => self.read_quickly(),
        }
    }

    fn call(&self, tool: &str, args: &Value) -> Outcome {
        let began = Instant::now();
        let outcome = self.surface.call(tool, args);
        self.model.check(self.nth, (tool, args), &outcome, began.elapsed());
        outcome
    }

    /// A caller imports and deletes only a program of its own.
    fn aimed(&mut self, tool: &str, mut args: Value) -> Value {
        let own = format!("own-{}", self.nth);
        match tool {
            "analyze_binary" => return tiny(self.world, &own),
            "delete_program" => args["program"] = json!(own),
            _ if args["program"] == "sample" && self.random.usize(..5) == 0 => {
                args["program"] = json!(SECRET);
            }
            _ => {}
        }
        args
    }

    /// The stored index answers these, until an edit has changed it.
    fn read_quickly(&mut self) {
        let (tool, mut args) = match self.random.usize(..5) {
            0 => ("list_functions", json!({"pattern": format!("main|{}", self.random.u32(..))})),
            1 => ("decompile_function", json!({"function": self.random.choice(PLACES)})),
            2 => ("list_strings", json!({"limit": self.random.usize(1..5)})),
            3 => ("list_xrefs_to", json!({"target": "leaf"})),
            _ => ("list_programs", json!({})),
        };
        if tool != "list_programs" {
            args["program"] = json!("sample");
        }
        let args = self.aimed(tool, args);
        let _ = self.call(tool, &args);
    }

    fn count_up(&mut self) {
        let (counter, is_abandoned) = (&self.model.counters[self.nth], self.random.usize(..4) == 0);
        let number = {
            let mut counter = counter.lock();
            counter.begun += 1;
            let number = counter.begun;
            counter.doubtful.extend(is_abandoned.then_some(number));
            number
        };
        let comment = format!("count {} {number}", self.nth);
        let args = json!({"program": "sample", "address": PLACES[self.nth], "comment": comment});
        if is_abandoned {
            self.abandon("set_comment", &args);
        } else if self.call("set_comment", &args).is_ok() {
            counter.lock().acknowledged = number;
        }
    }

    fn read_a_counter(&mut self) {
        let writer = self.random.usize(..CALLERS);
        let (at_least, start) =
            (self.model.counters[writer].lock().acknowledged, format!("count {writer} "));
        let Ok(listed) =
            self.call("list_comments", &json!({"program": "sample", "pattern": start}))
        else {
            return;
        };
        let number = |row: &Value| text(&row["comment"]).strip_prefix(&start)?.parse().ok();
        let seen = rows(&listed["comments"]).iter().find_map(number);
        self.model.check_counter(writer, at_least, seen.unwrap_or(0));
    }

    /// Sends a call, and soon after cancels it or hangs up.
    fn abandon(&mut self, tool: &str, args: &Value) {
        let (call, hangs_up) = (json!({"name": tool, "arguments": args}), self.random.bool());
        let delay = Duration::from_micros(1 << self.random.usize(8..20));
        let cancelled = |id| json!({"requestId": id});
        let way = match &self.surface {
            Surface::Stdio(client) => {
                let id = client.send("tools/call", call);
                thread::sleep(delay);
                if !hangs_up {
                    client.notify("notifications/cancelled", cancelled(id));
                    return self.model.count("cancel");
                }
                client.kill();
                "hang-up"
            }
            Surface::Mcp(agent) => {
                let _stream = agent.begin("tools/call", call);
                thread::sleep(delay);
                if !hangs_up {
                    let note = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": cancelled(1)});
                    agent
                        .visitor
                        .with("Mcp-Method", "notifications/cancelled")
                        .post("/mcp", note.to_string());
                }
                if hangs_up { "hang-up" } else { "cancel" }
            }
            Surface::Plain(visitor, start) => {
                let _connection =
                    visitor.begin("POST", &format!("{start}{tool}"), args.to_string());
                thread::sleep(delay);
                "hang-up"
            }
        };
        self.model.count(way);
        self.surface = connect(self.nth, self.world, &self.visitor);
    }
}
