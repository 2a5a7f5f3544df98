//! Our tools on pyghidra-mcp and GhidraMCP: with scripted answers, and on request the real servers.

mod ghidramcp;
mod plugin;
mod pyghidra;

use std::collections::BTreeSet;

use super::*;
use crate::tools::lab::{Server, assert_has, column, fields, text, warning};

const DEFAULT: &str = "version = 1\nextends = 'default'\n";

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("this test needs {name}"))
}

/// The tools of a shipped profile, and its names for their arguments.
fn described(profile: &str) -> (BTreeSet<String>, String) {
    let file = format!("{}/policies/profiles/{profile}.toml", env!("CARGO_MANIFEST_DIR"));
    let source = fs::read_to_string(file).unwrap();
    let table: toml::Table = source.parse().unwrap();
    let lists = table["effects"].as_table().unwrap().values().map(|list| list.as_array().unwrap());
    (lists.flatten().map(|tool| tool.as_str().unwrap().to_owned()).collect(), source)
}

/// Every tool and argument that the server lists is in the profile, which lacks only `absent`.
#[track_caller]
fn assert_profile_fits(profile: &str, client: &Client, absent: &[&str]) {
    let (tools, source) = described(profile);
    let listed = names(client).into_iter().chain(absent.iter().map(|&name| name.to_owned()));
    assert_eq!(listed.collect::<BTreeSet<_>>(), tools);
    for tool in client.tools().iter().rev().skip(2) {
        for argument in tool["inputSchema"]["properties"].as_object().unwrap().keys() {
            let is_described = [format!("\"{argument}\""), format!("{argument} = ")]
                .iter()
                .any(|spelling| source.contains(spelling));
            assert!(is_described, "{profile} gives {argument} of {} no role", tool["name"]);
        }
    }
}

/// The scripted server, listing the tools of `profile`.
fn scripted_as(profile: &str) -> Scripted {
    let tools: Vec<_> = described(profile).0.iter().map(|name| tool(name, json!({}))).collect();
    Scripted::offering(World::without_ghidra(), &tools)
}

fn blocks<'a>(texts: impl IntoIterator<Item = &'a str>) -> Value {
    let blocks = texts.into_iter().map(|text| json!({"type": "text", "text": text}));
    json!({"content": blocks.collect::<Vec<_>>()})
}
