use super::{limit, offset, pattern, program, program_or_several, programs};
use crate::catalog::models::*;
use crate::catalog::{Effect, Param, Role, Shape, Tool};

fn query() -> Param {
    Param::text("query", "A regex, or for `semantic` a few words.").non_empty()
}

fn code_search_settings(default_limit: i64) -> [Param; 4] {
    [
        Param::text("mode", "`semantic` ranks functions by the words in their identifiers.")
            .one_of(&["literal", "semantic"])
            .or("literal"),
        limit(default_limit),
        Param::integer("context", "Lines to show on each side of a literal match.").or(0),
        Param::flag("refresh", "Decompile everything again. Edits never need this."),
    ]
}

fn constant(name: &str, description: &str) -> Param {
    Param::new(name, Shape::IntegerOrString, Role::Plain, description).optional()
}

fn range_and_page() -> [Param; 4] {
    [
        Param::text("start", "The first address or label to look at.").optional(),
        Param::text("end", "The last address or label to look at.").optional(),
        limit(100),
        offset(),
    ]
}

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "search_code",
            Effect::Read,
            "Searches the decompiled C of all functions, and returns each matching function with \
             its first matching line. The first search decompiles the whole program, which can \
             take minutes; later ones are quick. A long call breaks its line before the `(`.",
        )
        .takes([program(), query()])
        .takes(code_search_settings(5))
        .returns::<CodeSearchResults>(),
        Tool::new(
            "search_code_project",
            Effect::Read,
            "Runs `search_code` on several programs. The limit is per program.",
        )
        .takes([query(), programs()])
        .takes(code_search_settings(50))
        .returns::<CodeSearchProjectResults>(),
        Tool::new(
            "clear_code_cache",
            Effect::Read,
            "Drops the decompiled code kept for `search_code`. The program is not changed.",
        )
        .takes([program()])
        .returns::<CodeCacheCleared>(),
        Tool::new(
            "search_memory",
            Effect::Read,
            "Finds exact text, in ASCII or UTF-16, or exact bytes anywhere in memory. Returns \
             each address with its block and function. Give either `text` or `hex`.",
        )
        .takes([
            program(),
            Param::text("text", "Case matters.").optional(),
            Param::text("hex", "Bytes such as `de ad ?? ef`; `??` is any byte.").optional(),
            limit(50),
        ])
        .returns::<MemorySearchResults>(),
        Tool::new(
            "search_constants",
            Effect::Read,
            "Finds instructions that use a number, such as a magic value, an error code or a \
             cipher's constant. Give either `value`, or both `min` and `max`.",
        )
        .takes([
            program_or_several(),
            constant("value", "Decimal, or with `0x`, `0o` or `0b`."),
            constant("min", "The lowest value of a range."),
            constant("max", "The highest value of a range."),
        ])
        .takes(range_and_page())
        .returns::<InstructionSearchResults>(),
        Tool::new(
            "search_instructions",
            Effect::Read,
            "Finds instructions, such as every `syscall`. Give either `mnemonic` or `pattern`.",
        )
        .takes([
            program_or_several(),
            Param::text("mnemonic", "A whole mnemonic, in any case.").optional(),
            pattern("the instruction's text"),
        ])
        .takes(range_and_page())
        .returns::<InstructionSearchResults>(),
    ]
}
