//! Generates structs, functions that use their fields in several styles, and a table.

use fastrand::Rng;

const STRUCTS: usize = 2;
const FIELDS: usize = 7;
const USERS: usize = 14;
const ROWS: usize = 4;
const NUMBERS: [&str; 5] = ["signed char", "unsigned short", "int", "unsigned", "long long"];

/// The code ends with `run_structures`.
pub fn generate(random: &mut Rng) -> String {
    let (mut code, mut run) = (String::new(), String::new());
    for nth in 0..STRUCTS {
        used_struct(random, &format!("S{nth}"), &mut code, &mut run);
    }
    table(random, &mut code, &mut run);
    format!("{code}APART void run_structures() {{\n{run}}}\n")
}

fn used_struct(random: &mut Rng, name: &str, code: &mut String, run: &mut String) {
    let types = [(); FIELDS].map(|()| random.choice(NUMBERS).unwrap());
    let array = random.usize(..FIELDS);
    let suffix = |nth, text| if nth == array { text } else { "" };
    let declared: String =
        (0..FIELDS).map(|nth| format!("{} f{nth}{}; ", types[nth], suffix(nth, "[3]"))).collect();
    let fields: String = (0..FIELDS).map(|nth| format!("FIELD({name}, f{nth}), ")).collect();
    *code += &format!(
        "TYPE({name}, struct {name} {{ {declared}}});\nconst Field {name}_fields[] = {{{fields}}};\n\
         {name} {name}_object, {name}_global, {name}_table[3];\n"
    );
    *run += &format!(
        "SHOW_TYPE({name}); SHOW_GLOBAL({name}, {name}_global); SHOW_GLOBAL({name}, {name}_table);\n"
    );
    for nth in 0..USERS {
        let first = random.usize(..FIELDS);
        let second = (first + random.usize(1..FIELDS)) % FIELDS;
        let [a, b] = [first, second].map(|nth| format!("f{nth}{}", suffix(nth, "[unknown]")));
        let (user, number) = (format!("{name}_use{nth}"), random.u8(1..100));
        let (mut helper, mut object) = (String::new(), format!("{name}_object"));
        let body = match nth % 7 {
            0 => format!("return p->{a} * {number} + p->{b};"),
            1 => format!("p->{a} = {number}; p->{b} = unknown; return 0;"),
            2 => format!("p->{a} += p->{b} + {number}; return 1;"),
            3 => {
                helper = format!(
                    "APART int {user}_inner(int x, {name} *p) {{ p->{a} = x; return p->{b}; }}"
                );
                format!("return {user}_inner(unknown, p) + {number};")
            }
            4 => {
                helper =
                    format!("APART void {user}_inner({} *x) {{ *x ^= {number}; }}", types[first]);
                format!("{user}_inner(&p->{a}); return p->{b};")
            }
            5 => {
                object = format!("{name}_global");
                format!("{object}.{a} = {number}; return {object}.{b};")
            }
            _ => {
                object = format!("{name}_table[1]");
                format!("{name}_table[unknown].{a} -= {number}; return {name}_table[unknown].{b};")
            }
        };
        *code += &format!("{helper}\nAPART int {user}({name} *p) {{ {body} }}\n");
        *run += &format!("PROBE({name}, {user}, {object});\n");
    }
}

fn table(random: &mut Rng, code: &mut String, run: &mut String) {
    let [first, second] = [(); 2].map(|()| random.choice(NUMBERS).unwrap());
    *code += &format!(
        "TYPE(Row, struct Row {{ {first} id; const char *name; {second} pair[2]; \
         int (*use)(struct S0 *); char tag[4]; }});\nextern const Row table[] = {{\n"
    );
    for _ in 0..ROWS {
        let [id, left, right] = [(); 3].map(|()| random.i8(..));
        let (name, user, tag) = (random.u32(..), random.usize(..USERS), random.lowercase());
        *code += &format!(
            "  {{({first}){id}, \"row {name}\", {{({second}){left}, ({second}){right}}}, S0_use{user}, \"{tag}\"}},\n"
        );
    }
    *code += "};\n";
    *run += &format!(
        "SHOW_TYPE(Row); SHOW_TABLE(Row, table);\nfor (int i = 0; i < {ROWS} * unknown; i++) {{\n\
         SHOW_NUMBER(i, \"/id\", table[i].id); SHOW_NUMBER(i, \"/pair/1\", table[i].pair[1]);\n\
         SHOW_TEXT(i, \"/name/string\", table[i].name); SHOW_TEXT(i, \"/tag\", table[i].tag);\n\
         SHOW_POINTER(i, \"/use/address\", table[i].use);\n}}\n"
    );
}
