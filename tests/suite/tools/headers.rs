//! C text as people bring it: attributes, whole headers, prototypes and mistakes.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::lab::{Program, assert_has, column, fields, lab, text, warning};

/// The tests keep to names of their own in it.
fn program() -> Program<'static> {
    static NAME: OnceLock<String> = OnceLock::new();
    lab().program(NAME.get_or_init(|| lab().own("sample", "headers").name))
}

fn define(c: &str) -> Value {
    json!({"kind": "define_type", "c": c})
}

#[test]
fn attributes_and_values_decide_sizes() {
    let program = program();
    for (name, c, size) in [
        ("p", "struct __attribute__((packed)) p { char a; int b; short c; };", 7),
        ("a", "struct __attribute__((aligned(32))) a { long x; };", 32),
        ("e", "enum __attribute__((packed)) e { A, B };", 1),
        ("w", "enum w { W = 0x100000000 };", 8),
        ("tail", "struct tail { char used; long rest[]; }", 8),
        ("apart", "struct apart { char a; _Alignas(16) char noreturn; }", 32),
        ("ghidras", "struct ghidras { undefined4 a; byte b; dword c; bool word; }", 16),
    ] {
        let row = program.attempt(define(c));
        assert_eq!(row["detail"], format!("defined `/{name}` ({size} bytes)"), "{row}");
        assert_eq!(program.described(name)["size"], size, "{c}");
    }
    assert_eq!(program.described("w")["members"][0]["value"], 1u64 << 32);
}

#[test]
fn a_type_cannot_take_the_name_of_one_of_ghidras_with_another_size() {
    let program = program();
    for c in ["typedef unsigned int word;", "typedef int bool;", "typedef enum { NO, YES } bool;"] {
        assert_has(text(&program.attempt(define(c))["error"]), "one of Ghidra's own");
    }
    let own = "#define word my_word\ntypedef unsigned int word;\ntypedef unsigned char byte;\n\
               typedef int wchar_t;\ntypedef unsigned int undefined3;";
    program.edit(json!([define(own), define("struct worded { my_word w; byte b; };")]));
    assert_eq!(program.described("worded")["size"], 8);
}

#[test]
fn replacing_a_type_names_the_structs_that_cannot_follow() {
    let program = program();
    let holders = "struct held { int a; }; struct follows { struct held m; int k; };\n\
                   struct stays { struct held m[2]; char q __attribute__((aligned(16))); };";
    program.edit(json!([define(holders)]));
    let grown =
        json!({"kind": "define_type", "c": "struct held { int a[3]; };", "on_conflict": "replace"});
    let replaced = program.ok("apply_edits", json!({"edits": [grown]}));
    assert_has(warning(&replaced, "fixed_offsets").unwrap(), "of /stays have");
    assert_eq!(program.described("follows")["size"], 16);
}

const HEADER: &str = r#"/* A protocol's header.
 * It isn't long. */
#ifndef WIRE_H
#define WIRE_H
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif

#define NAME_BYTES (4 * \
                    WORD)  // defined below
#define WORD 4
#define PACKED __attribute__((__packed__))
#define LIST(type) struct type##_list { struct type *first; }

#if defined(__x86_64__) && NAME_BYTES > 8
typedef uint64_t wire_id;
#elif 1
typedef uint8_t wire_id;
#else
#error this isn't reached
#endif

typedef enum { WIRE_OPEN = 1 << 2, WIRE_CLOSE, WIRE_KINDS } wire_kind;
typedef struct wire_peer wire_peer_t;
typedef int (*wire_handler)(wire_peer_t *peer, const void *data);
LIST(wire_peer);

struct wire_peer {
    wire_id id;
    char name[NAME_BYTES];
    wire_handler handlers[WIRE_KINDS];
    struct wire_peer *next;
};
typedef struct { uint8_t kind; uint32_t length; } PACKED wire_frame;
_Static_assert(sizeof(wire_frame) == 5, "five");

extern int wire_errors;
int wire_send(wire_peer_t *to, const wire_frame *frame);
static inline int wire_ok(void) { return wire_errors == 0; }

#ifdef __cplusplus
}
#endif
#endif
"#;

#[test]
fn all_of_a_header_is_defined_and_listed() {
    let program = program();
    let mut edit = json!({"kind": "define_type", "category": "/wire", "c": HEADER});
    let made = program.ok("apply_edits", json!({"edits": [edit]}));
    assert_eq!(fields(&made, ["applied", "warnings"]), json!([1, null]), "{made:#}");
    let detail = text(&made["results"][0]["detail"]);
    let sizes = [("id", 8), ("kind", 4), ("peer", 80), ("peer_t", 80), ("frame", 5)];
    for (name, size) in sizes.into_iter().chain([("handler", 8), ("peer_list", 8)]) {
        assert_has(detail, &format!("`/wire/wire_{name}` ({size} bytes)"));
        assert_eq!(program.described(&format!("/wire/wire_{name}"))["size"], size);
    }
    assert_has(detail, "`/wire/wire_send`");
    assert_eq!(column(&program.described("wire_peer")["fields"], "offset"), json!([0, 8, 24, 72]));

    assert_has(text(&program.attempt(edit.clone())["error"]), "set on_conflict");
    edit["c"] = json!(format!("{HEADER}struct wire_more {{ wire_frame two[2]; }};"));
    let row = program.attempt(edit.clone());
    assert_has(&row.to_string(), "defined `/wire/wire_more` (10 bytes); already had");

    edit["c"] = json!(HEADER.replace("WORD 4", "WORD 8"));
    edit["on_conflict"] = json!("replace");
    assert_has(&program.attempt(edit).to_string(), "replaced `/wire/wire_peer` (96 bytes)");
    let copies = program.ok("list_types", json!({"pattern": "wire.*conflict"}));
    assert_eq!(copies["types"], json!([]));
}

#[test]
fn a_mistake_is_named_with_its_line_and_defines_nothing() {
    let program = program();
    let deep = format!("typedef char x[{}1{}];", "(".repeat(200), ")".repeat(200));
    let doubling = (1..30).map(|nth| format!("#define M{nth} M{0} M{0}\n", nth - 1));
    let doubling = doubling.collect::<String>() + "M29";
    let aligned = "_Alignas(int ".repeat(20_000);
    let used = |body: &str, argument: &str| {
        format!("#define E\n#define F(a) a{}\nF({})", body.repeat(2000), argument.repeat(2000))
    };
    let (pasted, vanishing) = (used("##a", "x "), used(" a", "E "));
    let wide = format!("int f({}int);", "int,".repeat(1000));
    for (c, line, cause) in [
        ("struct r { char name[MAX_NAME]; };", 2, "`MAX_NAME` is no macro or constant"),
        ("#define MAX_LEN 4\nstruct r { char name[MAX_LN]; };", 3, "nearest: `MAX_LEN`"),
        ("struct r {\n int a\n int b; };", 4, "expected `;` after `a`"),
        ("struct r { frist x; };", 2, "unknown type `frist` (nearest: `first`"),
        ("struct r { struct nowhere x; };", 2, "has no body yet"),
        ("struct r { int a; int a; };", 2, "two fields named `a`"),
        ("struct r { char a[1 - 2]; };", 2, "is -1"),
        ("struct r { char a[1 / 0]; };", 2, "divides by zero"),
        ("struct r { char a : 9; };", 2, "from 0 to 8"),
        ("struct r { char a; int b; } PACKED;", 2, "if it is a macro, define it"),
        ("typedef int r __attribute__((vector_size(16)));", 2, "`vector_size` is not supported"),
        ("#pragma scalar_storage_order big-endian", 2, "may change a layout"),
        ("_Static_assert(sizeof(long) == 4, \"ILP32\");", 2, "assertion fails"),
        ("#if 1\nstruct r { int a; };", 2, "has no `#endif`"),
        ("\n#error too old", 3, "#error too old"),
        ("struct r { int a; /* b", 2, "comment has no end"),
        ("struct r { int a;", 2, "not closed"),
        (&deep, 2, "nested more than 200 deep"),
        (&aligned, 2, "nested more than 200 deep"),
        (&doubling, 31, "more than 1000000 tokens"),
        (&pasted, 4, "more than 1000000 tokens"),
        (&vanishing, 4, "more than 1000000 tokens"),
        (&wide, 2, "at most 1000 parameters"),
        ("struct undefined { int a; };", 2, "bytes that have no type"),
        ("#define F(a, a, b) b", 2, "have the same name"),
    ] {
        let row = program.attempt(define(&format!("struct first {{ int a; }};\n{c}")));
        assert_eq!(row["error_kind"], "bad_argument", "{c}: {row}");
        assert_has(text(&row["error"]), &format!("line {line}: "));
        assert_has(text(&row["error"]), cause);
    }
    assert_eq!(program.ok("list_types", json!({"pattern": "^/(first|r|nowhere)$"}))["total"], 0);
    program.edit(json!([define(&deep.replacen('(', "", 1).replacen(')', "", 1))]));
}

#[test]
fn an_include_reads_no_file_and_says_so() {
    let program = program();
    let file = lab().world.write("ws/included.h", "#define HIDDEN 7\nstruct included { int a; };");
    for (nth, name) in [format!("\"{}\"", file.display()), "<included.h>".into()].iter().enumerate()
    {
        let made = |c: &str| {
            program.ok("apply_edits", json!({"edits": [define(&format!("#include {name}\n{c}"))]}))
        };
        let plain = made(&format!("struct beside_{nth} {{ int a; }};"));
        assert_eq!(plain["applied"], 1);
        assert_has(warning(&plain, "include_skipped").unwrap(), name);
        for c in ["struct needy { char a[HIDDEN]; };", "#if HIDDEN\ntypedef int needy;\n#endif"] {
            assert_has(text(&made(c)["results"][0]["error"]), "`HIDDEN`");
        }
    }
    assert!(program.described("included").is_null());
}

#[test]
fn a_prototype_takes_any_declarator() {
    let program = program();
    for (prototype, shown) in [
        ("int each(int (*visit)(void *), void *data)", "*visit,void *data)"),
        ("void (*each(int number, void handler(int)))(int);", "*handler)"),
        ("unsigned long long each(const char *const names[], ...)", "(char **names,...)"),
        ("uint8_t each(char (*rows)[16], code *then)", "(char (*rows) [16],"),
    ] {
        program.ok("set_function_prototype", json!({"target": "leaf", "prototype": prototype}));
        assert_has(&program.c("leaf"), shown);
    }
    let args = json!({"target": "leaf", "prototype": "int leaf(int a,\n nothing_t b)"});
    let refusal = program.fails("set_function_prototype", args, "bad_argument");
    refusal.saying("line 2: unknown type `nothing_t`");
    let args = json!({"target": "leaf", "prototype": "<".repeat(500_000)});
    program.fails("set_function_prototype", args, "bad_argument").saying("10000 characters");
}

#[test]
fn a_signature_is_the_head_of_the_c_beside_it() {
    let program = program();
    let long = (0..8).map(|nth| format!("unsigned long a_long_name_of_parameter_{nth}"));
    let name = "a_name_so_long_that_the_line_breaks_".repeat(3);
    let prototype = format!("char *f({})", Vec::from_iter(long).join(", "));
    program.rename("never_called", &name);
    program.ok("set_function_prototype", json!({"target": name, "prototype": prototype}));
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    for (function, start) in
        [("answer", "undefined8 answer(void)"), (&name, &format!("char * {name}(ulong a_"))]
    {
        for tool in ["decompile_function", "describe_function"] {
            let found = program.ok(tool, json!({"function": function}));
            let signature = text(&found["signature"]);
            assert!(signature.starts_with(start) && !signature.contains('\n'), "{signature}");
            assert_has(&bare(text(&found["c"])), &(bare(signature) + "{"));
        }
    }
}
