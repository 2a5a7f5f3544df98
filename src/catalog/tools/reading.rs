use super::{limit, offset, pattern, program, programs};
use crate::catalog::models::*;
use crate::catalog::{Effect, Param, Role, Shape, Tool};

fn literal(name: &str) -> Param {
    Param::text(name, "Plain text to find, when there is no `pattern`.").optional()
}

fn symbol_kind() -> Param {
    Param::text("kind", "Which symbols. `data` rows carry their type and value.")
        .one_of(&["import", "export", "data", "class", "namespace", "label", "function"])
        .or("import")
}

pub(super) fn tools() -> Vec<Tool> {
    [code(), symbols(), types()].into_iter().flatten().collect()
}

fn code() -> Vec<Tool> {
    vec![
        Tool::new(
            "list_functions",
            Effect::Read,
            "Lists functions in address order, with name, address, size and signature. In a \
             stripped binary most are named `FUN_<address>`: start from strings or imports there.",
        )
        .takes([
            program(),
            pattern("the name"),
            literal("name_contains"),
            limit(200),
            offset(),
            Param::flag("include_thunks", "Also list stubs that only jump elsewhere."),
            Param::flag("include_external", "Also list imported functions."),
        ])
        .returns::<FunctionList>(),
        Tool::new(
            "get_function_at",
            Effect::Read,
            "Returns the function whose body holds an address, such as one from a crash or a \
             search hit.",
        )
        .takes([program(), Param::text("address", "In hex.")])
        .returns::<FunctionDetail>(),
        Tool::new(
            "decompile_function",
            Effect::Read,
            "Returns a function as C, with all edits so far. Given several functions, it returns \
             a row for each, and one that fails has `error` set.",
        )
        .takes([
            program(),
            Param::texts("function", "A name or entry address, or a JSON array of several."),
            Param::integer("start_line", "Where to start, to read on in a result that was cut.")
                .at_least(1)
                .or(1),
        ])
        .returns::<Decompilation>()
        .returns::<DecompilationBatch>(),
        Tool::new(
            "disassemble",
            Effect::Read,
            "Returns instructions, one on a line. Use it where the decompiled code looks wrong. \
             A name lists only that function; an address lists onward from there.",
        )
        .takes([
            program(),
            Param::text("target", "A function's name, a label or an address."),
            Param::integer("count", "How many instructions, up to 200.").at_least(1).or(20),
            Param::flag("include_bytes", "Show each instruction's bytes."),
        ])
        .returns::<Disassembly>(),
        Tool::new(
            "read_bytes",
            Effect::Read,
            "Returns raw memory as hex and ASCII. Use it for tables, keys and other data that \
             code refers to.",
        )
        .takes([
            program(),
            Param::texts("address", "An address or label, or a JSON array of several."),
            Param::new(
                "size",
                Shape::Sizes,
                Role::Plain,
                "Bytes to read, up to 4096. A list gives one size for each address; `end-$here` works too.",
            )
            .at_least(1)
            .or(32),
        ])
        .returns::<BytesRead>()
        .returns::<BytesReadBatch>(),
    ]
}

fn symbols() -> Vec<Tool> {
    vec![
        Tool::new(
            "list_strings",
            Effect::Read,
            "Lists the strings that analysis found, with their addresses. Pass an address to \
             `list_xrefs_to` to find the code that uses it. `search_memory` also finds text that \
             analysis missed.",
        )
        .takes([
            program(),
            pattern("the text"),
            literal("contains"),
            Param::integer("min_length", "Leave out shorter strings.").or(4),
            limit(200),
            offset(),
        ])
        .returns::<StringList>(),
        Tool::new(
            "list_comments",
            Effect::Read,
            "Lists comments by address: those of earlier work, and those that analysis left.",
        )
        .takes([
            program(),
            pattern("the comment"),
            Param::text("function", "Only those in this function.").optional(),
            limit(200),
            offset(),
        ])
        .returns::<CommentList>(),
        Tool::new(
            "list_symbols",
            Effect::Read,
            "Lists one kind of symbol. Imports show what a binary can do, and exports where it \
             is entered.",
        )
        .takes([
            program(),
            symbol_kind(),
            pattern("the name"),
            literal("name_contains"),
            limit(200),
            offset(),
        ])
        .returns::<SymbolList>(),
        Tool::new(
            "list_symbols_project",
            Effect::Read,
            "Runs `list_symbols` on several programs, for instance to see which of them import a \
             function. Paging is per program.",
        )
        .takes([symbol_kind(), pattern("the name"), programs(), limit(50), offset()])
        .returns::<SymbolListProject>(),
        Tool::new(
            "resolve_symbol",
            Effect::Read,
            "Follows a name across programs, from its importers through forwarders and Windows \
             API sets to the program that implements it, `terminal_program`.",
        )
        .takes([Param::texts("name", "An exact name, or a JSON array of several."), programs()])
        .returns::<SymbolResolution>(),
    ]
}

fn types() -> Vec<Tool> {
    const KINDS: &[&str] =
        &["struct", "union", "enum", "typedef", "pointer", "array", "function", "builtin", "other"];
    vec![
        Tool::new(
            "list_types",
            Effect::Read,
            "Lists the data types that a program knows, by path. Look here before defining one.",
        )
        .takes([
            program(),
            pattern("the path"),
            Param::text("category", "Only categories that start with this.").optional(),
            Param::text("kind", "Only this kind.").enumeration(KINDS).optional(),
            limit(200),
            offset(),
        ])
        .returns::<TypeList>(),
        Tool::new(
            "get_type",
            Effect::Read,
            "Returns types in full: a struct's fields with offsets, an enum's members, a \
             typedef's base.",
        )
        .takes([program(), Param::texts("name", "A name or path, or a JSON array of several.")])
        .returns::<TypeInfoBatch>(),
    ]
}
