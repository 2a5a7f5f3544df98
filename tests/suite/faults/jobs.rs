//! The calls that are made to fail, and the project that they find.

use serde_json::{Value, json};

use crate::support::World;
use crate::tools::lab::{Server, column, text};
use crate::tools::scripts::script;

/// Three functions for the 8051, which Ghidra loads sooner than other processors.
const CODE: [(usize, &str); 3] = [
    (0x50, "e53075f003a4f5339411f53422"),
    (0x40, "742a2407f53005316455f53222"),
    (0x30, "12004012005080f8"),
];

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Job {
    Import,
    Edit,
    Batch,
    Undo,
    Restore,
    Delete,
    Script,
    Transfer,
}

pub enum Request {
    Tool(&'static str, Value),
    /// A person's command.
    Command(Vec<String>),
}

impl Job {
    pub const ALL: [Self; 8] = [
        Self::Import,
        Self::Edit,
        Self::Batch,
        Self::Undo,
        Self::Restore,
        Self::Delete,
        Self::Script,
        Self::Transfer,
    ];

    /// Each `run` imports other bytes.
    pub fn request(
        self,
        world: &World,
        Furnished { typed, .. }: &Furnished,
        run: usize,
    ) -> Request {
        let on_fw = |tool, mut args: Value| {
            args["program"] = json!("fw");
            Request::Tool(tool, args)
        };
        match self {
            Self::Import => Request::Tool("analyze_binary", image(world, "new", run)),
            Self::Edit => {
                on_fw("set_comment", json!({"address": "CODE:0030", "comment": "edited"}))
            }
            Self::Batch => {
                let comment =
                    json!({"kind": "set_comment", "address": "CODE:0030", "comment": "b"});
                on_fw("apply_edits", json!({"edits": [patch("CODE:0043", "08"), comment]}))
            }
            Self::Undo => on_fw("undo", json!({})),
            Self::Restore => {
                Request::Command(["restore", "fw", "--call", typed].map(Into::into).into())
            }
            Self::Delete => on_fw("delete_program", json!({})),
            Self::Script => {
                let mut args =
                    script(world, "Notes", r#"setEOLComment(toAddr(0x33), "by script");"#);
                args["read_only"] = json!(false);
                on_fw("run_ghidra_script", args)
            }
            Self::Transfer => {
                Request::Tool("transfer_annotations", json!({"program": "donor", "other": "fw"}))
            }
        }
    }
}

fn image(world: &World, name: &str, run: usize) -> Value {
    let mut bytes = vec![0; 0x60];
    for (at, code) in CODE.map(|(at, code)| (at, hex::decode(code).unwrap())) {
        bytes[at..at + code.len()].copy_from_slice(&code);
    }
    let file = world.write(&format!("ws/{name}"), [bytes, format!("{name}{run}").into()].concat());
    json!({"binary_path": file, "processor": "8051:BE:16:default"})
}

fn patch(address: &str, hex: &str) -> Value {
    json!({"kind": "patch_bytes", "address": address, "hex": hex})
}

/// What [`furnish`] has done to `fw`.
pub struct Furnished {
    /// When it began to edit, and the content until then.
    pub since: String,
    pub pristine: Value,
    /// The call that defined a type.
    typed: String,
}

/// Imports `donor` and `fw`, and edits both.
pub fn furnish(world: &World, server: &Server) -> Furnished {
    for name in ["donor", "fw"] {
        server.ok("analyze_binary", image(world, name, 0));
        let function =
            |(at, _)| json!({"kind": "create_function", "address": format!("CODE:{at:04x}")});
        server.program(name).edit(CODE.map(function).into());
    }
    server.program("donor").rename("CODE:0050", "scale");
    let (fw, pristine) = (server.program("fw"), content(server, "fw"));
    fw.edit(json!([patch("CODE:0041", "07")]));
    fw.edit(json!([{"kind": "define_type", "c": "struct pair { char a, b; };"}]));
    let calls = fw.ok("list_history", json!({}))["calls"].take();
    Furnished {
        since: text(&calls[1]["time"]).into(),
        pristine,
        typed: text(&calls[0]["call"]).into(),
    }
}

/// All that the jobs change in a program, or null if there is none. Ghidra itself is asked for the
/// bytes and the type, which no index holds.
pub fn content(server: &Server, program: &str) -> Value {
    if !server.programs().as_array().unwrap().contains(&json!(program)) {
        return Value::Null;
    }
    let program = server.program(program);
    json!({
        "bytes": program.ok("read_bytes", json!({"address": "CODE:0040", "size": 4}))["hex"],
        "names": column(&program.ok("list_functions", json!({}))["functions"], "name"),
        "comments": program.ok("list_comments", json!({}))["comments"],
        "has_type": !program.described("pair").is_null(),
    })
}

/// The programs, and how many calls the history of `fw` tells of.
pub fn state(server: &Server) -> Value {
    let calls = server.program("fw").ok("list_history", json!({}))["total"].take();
    let [fw, donor, new] = ["fw", "donor", "new"].map(|name| content(server, name));
    json!({"fw": fw, "donor": donor, "new": new, "calls": calls})
}
