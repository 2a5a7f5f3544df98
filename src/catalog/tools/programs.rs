use super::{limit, offset, pattern, program, wait};
use crate::catalog::models::*;
use crate::catalog::{Effect, Param, Role, Shape, Tool};

fn force() -> Param {
    Param::flag("force", "Import again, replacing the program and its edits. Counts as a delete.")
        .role(Role::Replace)
}

fn loader_settings() -> [Param; 5] {
    [
        Param::text("processor", "For raw images: a language id such as `ARM:LE:32:Cortex`.")
            .optional(),
        Param::text("cspec", "A compiler spec id such as `gcc`. Needs `processor`.").optional(),
        Param::text("base_address", "For raw images and ELF files: where to load, in hex.")
            .optional(),
        Param::integer("max_cpu", "The most cores to analyse with.").optional(),
        wait(),
    ]
}

fn analyzer_options() -> Param {
    let description = "Values by option name, as `list_analysis_options` shows them.";
    Param::new("analyzer_options", Shape::Options, Role::Plain, description).optional()
}

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "analyze_binary",
            Effect::Import,
            "Imports a file from the server's disk and analyses it. Start here: it returns the \
             `program` name that the other tools take, with format, processor and memory map. A \
             file that is already imported returns at once. A large one takes minutes; if the \
             call times out the analysis goes on, and the same call rejoins it.",
        )
        .takes([
            Param::text("binary_path", "An executable, library, firmware image or `.gzf`.")
                .role(Role::File),
            force(),
        ])
        .takes(loader_settings())
        .takes([analyzer_options(), Param::text("name", "The program's name, if not the file's.").role(Role::ProgramName).optional()])
        .returns::<AnalysisResult>(),
        Tool::new(
            "analyze_binaries",
            Effect::Import,
            "Imports and analyses several files, or whole folders. Returns a row for each \
             program, and a failure row for each file that did not import.",
        )
        .takes([
            Param::texts("paths", "Files, or folders with `recursive`.").role(Role::FilesOrFolders),
            force(),
            Param::flag("recursive", "Import every file below a folder.").role(Role::Recursive),
        ])
        .takes(loader_settings())
        .returns::<AnalysisBatchResult>(),
        Tool::new(
            "list_programs",
            Effect::Read,
            "Lists the programs in the project, including those imported in earlier sessions.",
        )
        .takes([Param::flag("refresh", "Ask Ghidra instead of the stored index.")])
        .listing_programs()
        .returns::<ProgramList>(),
        Tool::new(
            "get_program_info",
            Effect::Read,
            "Returns a program's format, processor, hashes, image base, memory map and numbers \
             of functions and symbols.",
        )
        .takes([program()])
        .returns::<ProgramInfo>(),
        Tool::new(
            "list_memory_blocks",
            Effect::Read,
            "Lists a program's sections and segments, with their ranges and permissions.",
        )
        .takes([program()])
        .returns::<MemoryBlockList>(),
        Tool::new(
            "list_analysis_options",
            Effect::Read,
            "Lists a program's analyzers and their settings, with current and default values. \
             Use it to find the names for `analyzer_options`.",
        )
        .takes([
            program(),
            pattern("the option's name"),
            Param::flag("analyzers_only", "Only the switches that turn an analyzer on or off."),
            limit(500),
            offset(),
        ])
        .returns::<AnalysisOptionList>(),
        Tool::new(
            "reanalyze",
            Effect::Edit,
            "Runs the analysis again, keeping names, types and comments. Use it with other \
             options, or to finish an analysis that was cut short.",
        )
        .takes([program(), analyzer_options(), wait()])
        .returns::<AnalysisResult>(),
        Tool::new("export_program", Effect::Export, "Writes a program to a file on the server's disk, for a person or another tool.")
.takes([program(), Param::text("path", "The file to write, in a folder that exists.").role(Role::Destination).non_empty(),
Param::text("format", "`gzf` opens in Ghidra; `c` is all the code; `patched` is the file with its patches.").one_of(&["gzf", "c", "patched"]).or("gzf"),
Param::flag("overwrite", "Replace a file that is there. Counts as a delete.").role(Role::Replace)]).returns::<ExportResult>(),
Tool::new("delete_program",
            Effect::Delete,
            "Deletes a program and all its edits from the project, but not the file that it came \
             from. The default policy denies this.",
        )
        .takes([program()])
        .returns::<DeleteResult>(),
    ]
}
