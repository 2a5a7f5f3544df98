//! How well a library with symbols names its functions in a stripped, static program.

use std::path::Path;

use serde_json::json;

use crate::libraries::Library;
use crate::support::World;
use crate::truth::{Symbols, Truth};
use crate::{address, call, shown};

pub fn measure(world: &World, library: &Library, folder: &Path) {
    let [shared, linked] = library.shared_and_static(folder);
    let client = world.serve_allowing_all();
    let [source, target] = [&shared.with_symbols, &linked.stripped].map(|file| {
        call(&client, "analyze_binary", json!({"binary_path": file}))["program"].take()
    });
    let carried =
        call(&client, "transfer_annotations", json!({"program": source, "other": target}));

    // What counts is the name that each function of the program has afterwards.
    let (old, new) = (Symbols::of(&shared), Symbols::of(&linked));
    let (mut pairs, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let mut page =
            call(&client, "list_functions", json!({"program": target, "offset": offset}));
        for function in page["functions"].as_array().unwrap() {
            let named_after = old.address_of(function["name"].as_str().unwrap());
            pairs.extend(named_after.map(|old| (old, address(function))));
        }
        offset = page["next_offset"].take();
    }
    call(&client, "undo", json!({"program": target}));

    let truth = Truth { old: &old, new: &new };
    println!("\n{}: {} functions, among {}", library.name, truth.in_both(), new.names().len());
    println!("  names     {}", shown(&truth.score(pairs.iter().copied()), &truth));
    for (from, to) in pairs.into_iter().filter(|&pair| truth.is_wrong(pair)) {
        println!("            wrong: {} as {}", new.name(to), old.name(from));
    }
    for count in ["applied_count", "skipped_count", "conflict_count"] {
        println!("  {count} {}", carried[count]);
    }
}
