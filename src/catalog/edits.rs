//! The kinds of edit that `apply_edits` takes.

use std::sync::LazyLock;

use super::{Param, Role, Shape};

#[derive(Debug)]
pub struct EditKind {
    pub name: &'static str,
    /// The tool that makes one such edit, and takes the same fields.
    pub single_tool: Option<&'static str>,
    pub description: &'static str,
    pub fields: Vec<Param>,
}

impl EditKind {
    pub fn named(name: &str) -> Option<&'static Self> {
        EDIT_KINDS.iter().find(|kind| kind.name == name)
    }
}

fn needed(name: &str, description: &str) -> Param {
    Param::text(name, description).non_empty()
}

fn optional(name: &str, description: &str) -> Param {
    Param::text(name, description).optional()
}

fn function(name: &str) -> Param {
    needed(name, "The function's name or entry address.")
}

fn address() -> Param {
    needed("address", "An address, a function or label, or a sum such as `main+0x10`.")
}

fn variable() -> Param {
    needed("variable", "The variable's name in the decompiled code.")
}

fn new_name() -> Param {
    needed("new_name", "The new name.")
}

fn data_type() -> Param {
    needed("type", "A C type such as `char *` or `int[4]`, or a path such as `/net/packet *`.")
}

fn switch(name: &str, description: &str) -> Param {
    Param::flag(name, description).optional()
}

fn size() -> Param {
    Param::new("size", Shape::IntegerOrString, Role::Plain, "In bytes; may use `$here`.")
}

fn range() -> [Param; 3] {
    [address(), optional("end", "The last address; may use `$here`."), size().optional()]
}

fn thumb() -> Param {
    switch("thumb", "On ARM, whether the code is Thumb. An odd address says so too.")
}

pub static EDIT_KINDS: LazyLock<Vec<EditKind>> =
    LazyLock::new(|| [names(), types(), code()].into_iter().flatten().collect());

fn names() -> Vec<EditKind> {
    vec![
        EditKind {
            name: "rename_function",
            single_tool: Some("rename_function"),
            description: "Renames a function.",
            fields: vec![function("target"), new_name()],
        },
        EditKind {
            name: "rename_variable",
            single_tool: Some("rename_variable"),
            description: "Renames a parameter or local, also one that the decompiler made up.",
            fields: vec![function("function"), variable(), new_name()],
        },
        EditKind {
            name: "rename_data",
            single_tool: Some("rename_data"),
            description: "Renames the label at an address, or creates one.",
            fields: vec![address(), new_name()],
        },
        EditKind {
            name: "set_prototype",
            single_tool: Some("set_function_prototype"),
            description: "Sets a function's return and parameter types, which also cleans up \
                          the code of its callers.",
            fields: vec![
                function("target"),
                needed("prototype", "In C, such as `int check(char *key, size_t length)`."),
            ],
        },
        EditKind {
            name: "set_variable_type",
            single_tool: Some("set_variable_type"),
            description: "Sets the type of a parameter or local.",
            fields: vec![function("function"), variable(), data_type()],
        },
        EditKind {
            name: "set_comment",
            single_tool: Some("set_comment"),
            description: "Sets a comment, replacing the one of that type at that address.",
            fields: vec![
                address(),
                Param::text("comment", "The comment's text. An empty one clears it."),
                Param::text("comment_type", "`plate` heads a function; `decompiler` shows in C.")
                    .one_of(&["decompiler", "pre", "eol", "post", "plate", "repeatable"])
                    .or("decompiler"),
            ],
        },
        EditKind {
            name: "set_namespace",
            single_tool: None,
            description: "Moves a function or label into a namespace, which is made if need be.",
            fields: vec![
                function("target"),
                Param::text("namespace", "Such as `net::tcp`; empty for the global one."),
            ],
        },
        EditKind {
            name: "set_function_attributes",
            single_tool: None,
            description: "Sets how a function is called, and whether it returns.",
            fields: vec![
                function("target"),
                optional("calling_convention", "Such as `__stdcall`."),
                switch("no_return", "Whether it never returns."),
                switch("inline", "Whether callers show its body."),
            ],
        },
    ]
}

fn types() -> Vec<EditKind> {
    vec![
        EditKind {
            name: "define_type",
            single_tool: None,
            description: "Defines a struct, union, enum or typedef.",
            fields: vec![
                needed("c", "One C declaration, without preprocessor lines."),
                Param::text("category", "The folder of types to put it in.").or("/"),
                Param::text("on_conflict", "If the name is taken. Replacing counts as a delete.")
                    .one_of(&["error", "replace", "rename"])
                    .or("error"),
            ],
        },
        EditKind {
            name: "apply_type",
            single_tool: None,
            description: "Gives the data at an address a type.",
            fields: vec![
                address(),
                data_type(),
                Param::flag("clear", "Overwrite data that already has a type."),
            ],
        },
        EditKind {
            name: "struct_field",
            single_tool: None,
            description: "Changes one field of a struct, chosen by `offset` or `name`.",
            fields: vec![
                needed("struct", "The struct's name or path."),
                needed("action", "What to do.")
                    .one_of(&["add", "rename", "replace", "comment", "clear"]),
                Param::new("offset", Shape::IntegerOrString, Role::Plain, "Decimal or `0x` hex.")
                    .optional(),
                optional("name", "The field that is meant."),
                optional("type", "For `add` and `replace`."),
                optional("new_name", "For `rename` and `replace`."),
                optional("comment", "The field's comment."),
            ],
        },
        EditKind {
            name: "enum_member",
            single_tool: None,
            description: "Adds or removes a member of an enum.",
            fields: vec![
                needed("enum", "The enum's name or path."),
                needed("action", "What to do.").one_of(&["add", "remove"]),
                needed("name", "The member's name."),
                Param::integer("value", "The value of a new enum member.").optional(),
            ],
        },
        EditKind {
            name: "delete_type",
            single_tool: None,
            description: "Deletes a type of the program.",
            fields: vec![data_type()],
        },
        EditKind {
            name: "fill_struct",
            single_tool: None,
            description: "Infers a struct from how a pointer is used, and retypes the pointer.",
            fields: vec![function("function"), variable(), optional("name", "The struct's name.")],
        },
    ]
}

fn code() -> Vec<EditKind> {
    vec![
        EditKind {
            name: "create_function",
            single_tool: None,
            description: "Disassembles at an address, and makes functions of it and of what it calls.",
            fields: vec![address(), optional("name", "The function's name."), thumb()],
        },
        EditKind {
            name: "disassemble",
            single_tool: None,
            description: "Turns bytes into instructions: along the flow, or all through a range.",
            fields: range().into_iter().chain([thumb()]).collect(),
        },
        EditKind {
            name: "clear_code",
            single_tool: None,
            description: "Turns a range, a function or one instruction or datum back into bytes.",
            fields: range().into(),
        },
        EditKind {
            name: "patch_bytes",
            single_tool: None,
            description: "Overwrites bytes, and disassembles again what was code.",
            fields: vec![address(), needed("hex", "The new bytes, such as `90 90`.")],
        },
        EditKind {
            name: "set_image_base",
            single_tool: None,
            description: "Moves the whole program to an address. Follow it with `reanalyze`.",
            fields: vec![address()],
        },
        EditKind {
            name: "add_memory_block",
            single_tool: None,
            description: "Maps a range without content, such as RAM or a peripheral's registers.",
            fields: vec![
                needed("name", "The block's name."),
                address(),
                size(),
                Param::text("permissions", "What the block allows.")
                    .one_of(&["r", "rw", "rx", "rwx"])
                    .or("rw"),
                Param::flag("volatile", "Keep every access in the C, as registers need."),
            ],
        },
    ]
}
