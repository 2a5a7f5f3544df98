//! Following data through `auditing.c`, which says what must and must not be found.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::lab::{Program, assert_has, column, fields, lab, rows, text, warning};

fn build(name: &str, flags: &[&str]) -> PathBuf {
    lab().compile(name, include_str!("auditing.c"), &[&["-w"], flags].concat())
}

/// With its names.
fn plain() -> Program<'static> {
    static FILE: LazyLock<PathBuf> = LazyLock::new(|| build("auditing", &["-O0"]));
    lab().import(&FILE)
}

/// The decompiler drops the vector instructions that would store two fields at once.
fn hardened() -> Program<'static> {
    const FLAGS: [&str; 4] = ["-O2", "-fno-tree-vectorize", "-D_FORTIFY_SOURCE=2", "-s"];
    static FILE: LazyLock<PathBuf> = LazyLock::new(|| build("auditing-stripped", &FLAGS));
    lab().import(&FILE)
}

/// The source of each flow, and the name that its sink has in `auditing.c`, or else its function's.
fn named(found: &Value) -> BTreeSet<String> {
    let name = |flow: &Value| {
        let line = text(&rows(&flow["steps"]).last().unwrap()["code"]);
        let name = line.rsplit('"').nth(1).unwrap_or(text(&flow["sink"]));
        format!("{}: {name}", text(&flow["source"]))
    };
    rows(&found["flows"]).iter().map(name).collect()
}

fn lines(steps: &Value) -> String {
    rows(steps).iter().map(|step| format!("{}\n", text(&step["code"]))).collect()
}

fn call_of(program: &Program, callee: &str, with: &str) -> Value {
    let found = program.ok("list_call_sites", json!({"function": callee}));
    rows(&found["sites"]).iter().find(|site| text(&site["code"]).contains(with)).unwrap().clone()
}

#[test]
fn every_planted_flow_is_found_and_no_decoy() {
    let planted = [
        "argv: format",
        "argv: runtime",
        "fgets: global",
        "fgets: strcpy",
        "fread: counted by a helper",
        "fread: far into a copy",
        "fread: growing array",
        "fread: handler that is also called",
        "fread: hash table",
        "fread: length of a later token",
        "fread: list handed down",
        "fread: second half of a result",
        "fread: taken from a list",
        "fread: tree of libc",
        "getenv: variadic",
        "getline: array",
        "getline: fifth",
        "getline: numbered",
        "getline: past a gap",
        "getline: translated",
        "getline: vsprintf",
        "read: callback",
        "read: helper",
        "recv: field",
        "recv: length in a field",
        "scanf: scanned length",
    ];
    for program in [plain(), hardened()] {
        let found = program.ok("find_flows", json!({"limit": 0}));
        assert_eq!(Vec::from_iter(named(&found)), planted, "{}", program.name);
    }
}

#[test]
fn a_flow_has_the_lines_from_its_source_to_its_sink() {
    let program = plain();
    let found = program.ok("find_flows", json!({"sources": "recv", "sinks": "memcpy"}));
    let [flow] = rows(&found["flows"]) else { panic!("{found:#}") };
    assert_eq!(fields(flow, ["sink", "argument", "caller"]), json!(["memcpy", 3, "work"]));
    assert_eq!(flow["address"], call_of(&program, "memcpy", "length in a field")["address"]);
    let mut functions = rows(&column(&flow["steps"], "function")).to_vec();
    functions.dedup();
    assert_eq!(functions, ["from_recv", "parse", "from_recv", "work"]);
    assert_has(text(&flow["steps"][0]["code"]), "recv(0,");
    for step in rows(&flow["steps"]) {
        assert_has(&program.c(text(&step["function"])), text(&step["code"]));
    }
}

#[test]
fn the_search_says_where_it_gave_up_and_never_that_all_is_well() {
    let found = plain().ok("find_flows", json!({"sources": "getenv", "sinks": "strcpy"}));
    assert_has(warning(&found, "no_flow").unwrap(), "does not show that there is none");
    let [gap] = rows(&found["gave_up"]) else { panic!("{found:#}") };
    assert_has(text(&gap["code"]), "chdir(");
    assert_has(text(&gap["reason"]), "`chdir`");

    let found = plain().ok("find_flows", json!({"sources": "ReadFile"}));
    assert!(warning(&found, "no_source").is_some(), "{found:#}");
}

#[test]
fn a_call_through_a_pointer_is_a_gap_unless_all_its_targets_are_known() {
    for program in [plain(), hardened()] {
        let found = program.ok("find_flows", json!({"sources": "getline"}));
        let [gap] = rows(&found["gave_up"]) else { panic!("{found:#}") };
        assert_has(text(&gap["code"]), "0x111");
        assert_has(text(&gap["reason"]), "not all known");
        assert_eq!(found["warnings"], Value::Null);
    }
}

#[test]
fn a_program_with_too_many_objects_to_tell_apart_is_warned_of_and_its_plain_flows_are_found() {
    // Each call of an allocator makes an object of its own, so each level has ten times as many.
    let flows = |levels: usize| {
        let level = |nth| {
            let call = format!("make{}();", nth - 1);
            format!("char *make{nth}(void) {{ {} return {call} }}\n", call.repeat(9))
        };
        let source = format!(
            "void *malloc(unsigned long); int getchar(void), system(const char *);\n\
             char *make0(void) {{ return malloc(8); }}\n{}\
             int main(void) {{ char *line = make{levels}(); *line = getchar(); system(line); }}",
            String::from_iter((1..=levels).map(level))
        );
        let built = lab().compile(&format!("objects{levels}"), &source, &["-O0", "-fno-builtin"]);
        let found = lab().import(&built).ok("find_flows", json!({}));
        assert_eq!(found["flows"][0]["sink"], "system", "{found:#}");
        found
    };
    assert_has(warning(&flows(6), "pointers_incomplete").unwrap(), "may be missing");
    assert_eq!(warning(&flows(2), "pointers_incomplete"), None);
}

#[test]
fn a_command_without_a_known_main_is_warned_of_and_so_is_a_search_that_meets_its_limit() {
    // Each turn of the chain is one more place, and one function may have 10,000.
    let chain = "x = labs(x);".repeat(1500);
    let source = format!(
        "int getchar(void); long labs(long);\n\
         long spread(void) {{ long x = getchar(); {chain} return x; }}\n\
         void begin(void) {{ spread(); }}"
    );
    let flags = ["-O0", "-fno-builtin", "-nostartfiles", "-Wl,-ebegin"];
    let program = lab().import(&lab().compile("mainless", &source, &flags));
    let found = program.ok("find_flows", json!({}));
    assert_has(warning(&found, "no_main").unwrap(), "`argv`");
    assert_has(warning(&found, "search_incomplete").unwrap(), "`gave_up`");
    assert_eq!(found["gave_up"][0]["function"], "spread");
    assert_eq!(warning(&program.ok("find_flows", json!({"sources": "getchar"})), "no_main"), None);
    assert_eq!(warning(&hardened().ok("find_flows", json!({})), "no_main"), None);
    assert_eq!(warning(&lab().shared("impl.dll").ok("find_flows", json!({})), "no_main"), None);
}

#[test]
fn main_is_found_where_the_function_that_starts_it_has_no_name() {
    let source = "int system(char *); long *stack;\n\
                  int run(int count, char **words) { return system(words[1]); }\n\
                  void start(void *it) { ((int (*)(long, long *))it)(*stack, stack + 1); }\n\
                  void begin(void) { start(run); }";
    let file = lab().compile("started", source, &["-O0", "-s", "-nostartfiles", "-Wl,-ebegin"]);
    let found = lab().import(&file).ok("find_flows", json!({}));
    assert_eq!(fields(&found["flows"][0], ["source", "sink"]), json!(["argv", "system"]));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_copy_by_one_repeated_instruction_counts_as_memcpy() {
    let source = "int atoi(char *), own = 9; char from[4096], to[4096];\n\
                  int main(int count, char **words) {\n\
                  __builtin_memcpy(to, from, atoi(words[1]));\n\
                  __builtin_memcpy(from, to, own); }";
    let flags = ["-O2", "-minline-all-stringops", "-mstringop-strategy=rep_byte"];
    let found =
        lab().import(&lab().compile("repeated", source, &flags)).ok("find_flows", json!({}));
    let [flow] = rows(&found["flows"]) else { panic!("{found:#}") };
    assert_eq!(fields(flow, ["source", "sink", "argument"]), json!(["argv", "memcpy", 3]));
}

#[test]
fn any_function_can_be_a_source_or_a_sink() {
    let program = plain();
    let total = |sink| {
        program.ok("find_flows", json!({"sources": "own_source", "sinks": sink}))["total"].take()
    };
    assert_eq!(["own_sink", "own_sink:2", "own_sink:1"].map(total), [1, 1, 0]);
    program.fails("find_flows", json!({"sinks": "own_snik"}), "not_found").saying("own_sink");
    program.fails("find_flows", json!({"sinks": "own_sink:0"}), "bad_argument").saying("from 1");
    program.ok("find_flows", json!({"sinks": vec!["popen"; 100]}));
    program.fails("find_flows", json!({"sinks": vec!["popen"; 101]}), "bad_argument").saying("100");
}

#[test]
fn a_named_sink_may_get_its_input_two_pointers_deep() {
    let found = plain().ok("find_flows", json!({"sources": "fread", "sinks": "own_list_sink"}));
    let [flow] = rows(&found["flows"]) else { panic!("{found:#}") };
    assert_eq!(fields(flow, ["sink", "argument"]), json!(["own_list_sink", 1]));
}

#[test]
fn flows_come_in_pages() {
    let all = plain().ok("find_flows", json!({}));
    let page = plain().ok("find_flows", json!({"offset": 2, "limit": 3}));
    assert_eq!(rows(&page["flows"]), &rows(&all["flows"])[2..5]);
    assert_eq!(page["next_offset"], 5);
}

#[test]
fn call_sites_have_their_constants_and_strings() {
    let found = plain().ok("list_call_sites", json!({"function": "own_sink"}));
    let [first, second] = rows(&found["sites"]) else { panic!("{found:#}") };
    assert_eq!(fields(&first["arguments"][1], ["value", "string"]), json!([null, null]));
    assert_eq!(second["caller"], "main");
    assert_eq!(column(&second["arguments"], "text"), json!(["7", "\"plain, (text)\""]));
    assert_eq!(column(&second["arguments"], "string"), json!([null, "plain, (text)"]));
    assert_eq!(second["arguments"][0]["value"], 7);
}

#[test]
fn call_sites_include_variants_and_pass_over_an_absent_name() {
    let found = hardened().ok("list_call_sites", json!({"function": ["printf", "gets"]}));
    assert_eq!(column(&found["sites"], "callee"), json!(["__printf_chk"]));
    assert_has(warning(&found, "not_found").unwrap(), "`gets`");
    hardened().fails("list_call_sites", json!({"function": "gets"}), "not_found");
    plain()
        .fails("list_call_sites", json!({"function": "limit"}), "not_found")
        .saying("no function");
}

#[test]
fn an_argument_is_traced_back_to_its_input() {
    for program in [plain(), hardened()] {
        let back = |name, argument| {
            let address = &call_of(&program, "popen", name)["address"];
            program.ok("trace_value", json!({"address": address, "argument": argument}))
        };
        let is_input = |end: &&Value| text(&end["reason"]).starts_with("input");
        let inputs =
            |trace: Value| lines(&rows(&trace["ends"]).iter().filter(is_input).cloned().collect());
        let of_field = inputs(back("\"field\"", 1));
        assert!(of_field.contains("recv") && of_field.lines().count() == 1, "{of_field}");
        assert_has(&inputs(back("\"global\"", 1)), "fgets");
        for decoy in ["other field", "other caller", "next buffer", "after an overwrite"] {
            assert_eq!(inputs(back(decoy, 1)), "", "{decoy}");
        }
        assert_eq!(column(&back("\"field\"", 2)["ends"], "reason"), json!(["a constant"]));
    }
}

#[test]
fn a_variable_is_traced_forward_as_deep_as_asked() {
    let forward = |depth| {
        let args = json!({"function": "pass_on", "variable": "param_1", "direction": "forward", "depth": depth});
        plain().ok("trace_value", args)
    };
    let whole = forward(1);
    assert_has(&lines(&whole["steps"]), "run(param_1);");
    assert_has(&lines(&whole["ends"]), "\"helper\"");
    let cut = forward(0);
    assert!(!lines(&cut["steps"]).contains("popen"), "{cut:#}");
    assert_has(text(&cut["ends"][0]["reason"]), "`depth`");
}

#[test]
fn a_trace_needs_a_start_that_exists() {
    let program = plain();
    let address = &call_of(&program, "chdir", "chdir")["address"];
    let fails = |args, kind| program.fails("trace_value", args, kind);
    fails(json!({"function": "run"}), "bad_argument").saying("either");
    fails(json!({"function": "run", "variable": "param_1", "argument": 1}), "bad_argument");
    fails(json!({"function": "run", "variable": "param_9"}), "not_found").saying("param_1");
    fails(json!({"address": address, "argument": 2}), "bad_argument").saying("has 1");
    fails(json!({"address": "run", "argument": 1}), "not_found").saying("no call");
}
