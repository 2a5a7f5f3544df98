//! Generates families of classes, and virtual calls on them in several styles.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

const FAMILIES: usize = 4;
const DERIVED_CLASSES: usize = 6;
const CALLS: usize = 18;

#[derive(Clone, Default)]
struct Class {
    name: String,
    /// With itself, by their places in the family.
    ancestors: BTreeSet<usize>,
    /// Whether each is pure.
    methods: BTreeMap<String, bool>,
    /// Only a class without bases is ever a virtual base, and then always.
    is_virtual_base: bool,
}

impl Class {
    fn is_concrete(&self) -> bool {
        !self.methods.values().any(|&is_pure| is_pure)
    }
}

struct Family<'a> {
    random: &'a mut Rng,
    name: String,
    classes: Vec<Class>,
    code: String,
    /// The statements that make the calls.
    run: String,
}

/// The code ends with `run_classes`.
pub fn generate(random: &mut Rng) -> String {
    let (mut code, mut each, mut run) = (String::new(), String::new(), String::new());
    code += "#ifdef _MSC_VER\n#define FOREIGN\n#define FOREIGN_CLASS(DO)\n#else\n#include <exception>\n\
             #define FOREIGN : std::exception\n#define FOREIGN_CLASS(DO) DO(std::exception)\n#endif\n";
    for nth in 0..FAMILIES {
        let (name, classes) = (format!("family{nth}"), Vec::new());
        let mut family = Family { random, name, classes, code: String::new(), run: String::new() };
        family.root(nth % 2 == 1, nth == 2);
        family.root(false, false);
        (0..DERIVED_CLASSES).for_each(|nth| family.derived(nth + 2 >= DERIVED_CLASSES));
        family.complete();
        (0..CALLS).for_each(|nth| family.call(nth));
        let Family { name, classes, code: own, run: calls, .. } = family;
        code += &format!("namespace {name} {{\n{own}APART void run() {{\n{calls}}}\n}}\n");
        each.extend(classes.iter().map(|class| format!(" DO({name}::{})", class.name)));
        run += &format!(" {name}::run();");
    }
    format!(
        "{code}#define EACH(DO) FOREIGN_CLASS(DO){each}\nCLASSES(EACH)\n\
         APART void run_classes() {{ show_classes();{run} }}\n"
    )
}

impl Family<'_> {
    fn root(&mut self, is_virtual_base: bool, is_foreign: bool) {
        let nth = self.classes.len();
        let mut class = Class { name: format!("C{nth}"), is_virtual_base, ..Class::default() };
        let mut body = destructor(&class.name);
        for method in 0..self.random.usize(2..6) {
            let is_pure = self.random.u8(..3) == 0;
            body += &self.method(&mut class, format!("m{nth}_{method}"), is_pure);
        }
        self.define(class, if is_foreign { "FOREIGN" } else { "" }, &body);
    }

    fn derived(&mut self, wants_two_bases: bool) {
        let first = self.random.usize(..self.classes.len());
        let shared = |other: usize| &self.classes[first].ancestors & &self.classes[other].ancestors;
        let fits = |&other: &usize| {
            shared(other)
                .iter()
                .all(|&it| self.classes[it].is_virtual_base && it != first && it != other)
        };
        let seconds = Vec::from_iter((0..self.classes.len()).filter(fits));
        let wants_two_bases = wants_two_bases || self.random.u8(..4) == 0;
        let second = self.random.choice(seconds).filter(|_| wants_two_bases);
        self.derive(&Vec::from_iter([first].into_iter().chain(second)), false);
    }

    /// Gives each abstract class a concrete one, so that the compiler keeps it.
    fn complete(&mut self) {
        for nth in (0..self.classes.len()).rev() {
            if self.concrete(nth).is_empty() {
                self.derive(&[nth], true);
            }
        }
        for class in self.classes.iter().filter(|class| class.is_concrete()) {
            for root in class.ancestors.iter().filter(|&&it| it < 2) {
                let (family, name) = (&self.name, &class.name);
                self.run += &format!(
                    "show_vtable(\"{family}::{name}\", static_cast<C{root} *>(new {name}));\n"
                );
            }
        }
    }

    fn derive(&mut self, bases: &[usize], is_concrete: bool) {
        let nth = self.classes.len();
        let mut class = Class { name: format!("C{nth}"), ..Class::default() };
        let (mut heads, mut ambiguous) = (Vec::new(), BTreeSet::new());
        for base in bases.iter().map(|&base| &self.classes[base]) {
            heads.push(format!(
                "{}{}",
                if base.is_virtual_base { "virtual " } else { "" },
                base.name
            ));
            class.ancestors.extend(&base.ancestors);
            for (method, &is_pure) in &base.methods {
                if class.methods.insert(method.clone(), is_pure).is_some() {
                    ambiguous.insert(method.clone());
                }
            }
        }
        let mut body = destructor(&class.name);
        for (method, is_pure) in class.methods.clone() {
            if ambiguous.contains(&method) || (is_pure && is_concrete) || self.random.bool() {
                body += &self.method(&mut class, method, false);
            }
        }
        if self.random.bool() {
            body += &self.method(&mut class, format!("m{nth}_0"), false);
        }
        self.define(class, &format!(": {}", heads.join(", ")), &body);
    }

    /// It may call a method whose name comes before its own, so that no call goes round.
    fn method(&mut self, class: &mut Class, name: String, is_pure: bool) -> String {
        let earlier = Vec::from_iter(class.methods.keys().filter(|other| **other < name));
        let inner = self.random.choice(earlier).filter(|_| self.random.u8(..3) == 0);
        let inner = inner.map_or("x".to_owned(), |other| format!("VIRTUAL({other}(x))"));
        let body = format!("{{ REACHED; return {inner} + {}; }}", self.random.u16(..));
        let line =
            format!("  virtual int {name}(int x) {}\n", if is_pure { "= 0;" } else { &body });
        class.methods.insert(name, is_pure);
        line
    }

    fn define(&mut self, mut class: Class, head: &str, body: &str) {
        let (name, size) = (&class.name, self.random.usize(1..5));
        self.code += &format!("struct {name} {head} {{\n  int of_{name}[{size}];\n{body}}};\n");
        class.ancestors.insert(self.classes.len());
        self.classes.push(class);
    }

    fn concrete(&self, base: usize) -> Vec<String> {
        let derived =
            self.classes.iter().filter(|it| it.is_concrete() && it.ancestors.contains(&base));
        derived.map(|class| class.name.clone()).collect()
    }

    fn call(&mut self, nth: usize) {
        let base = self.random.usize(..self.classes.len());
        let (class, concrete) = (self.classes[base].clone(), self.concrete(base));
        let (base, method) = (&class.name, self.random.choice(class.methods.keys()).unwrap());
        let [a, b] = [(); 2].map(|()| self.random.choice(&concrete).unwrap());
        let (name, call) = (format!("call{nth}"), format!("VIRTUAL(p->{method}(unknown))"));
        let on_both = format!("{name}(new {a}); {name}(new {b});");
        let (code, run) = match nth % 9 {
            0 => (format!("APART int {name}({base} *p) {{ return {call} + 1; }}"), on_both),
            1 => (format!("APART int {name}({base} *p) {{ return {call}; }}"), on_both),
            2 => (
                format!("APART void {name}({base} *p) {{ VIRTUAL(delete p); unknown = 1; }}"),
                on_both,
            ),
            3 => (
                format!(
                    "APART void {name}({base} **all) {{ for (int i = 0; i <= unknown; i++) \
                     {{ {base} *p = all[i]; {call}; }} }}"
                ),
                format!("{{ {base} *all[] = {{new {a}, new {b}}}; {name}(all); }}"),
            ),
            4 => (
                format!(
                    "struct Holder{nth} {{ int count; {base} *p; \
                     APART int {name}() {{ return count += {call}; }} }};"
                ),
                format!("Holder{nth}{{0, new {a}}}.{name}(); Holder{nth}{{0, new {b}}}.{name}();"),
            ),
            5 => (
                format!(
                    "APART {base} *make{nth}(int x) {{ if (x) return new {a}; return new {b}; }}\n\
                     APART int {name}(int x) {{ {base} *p = make{nth}(x); return {call} * 3; }}"
                ),
                format!("{name}(unknown); {name}(!unknown);"),
            ),
            6 => (
                format!(
                    "APART int {name}(int x) {{ {a} a; {b} b; \
                     {base} *p = x ? ({base} *)&a : ({base} *)&b; return {call}; }}"
                ),
                format!("{name}(unknown); {name}(!unknown);"),
            ),
            7 => (
                format!(
                    "{base} *global{nth};\nAPART int {name}() {{ {base} *p = global{nth}; return {call} - 1; }}"
                ),
                format!("global{nth} = new {a}; {name}(); global{nth} = new {b}; {name}();"),
            ),
            _ => (
                format!(
                    "APART int inner{nth}(int x, {base} *p) {{ return x + {call}; }}\n\
                     APART int {name}({base} *p) {{ return inner{nth}(unknown, p) * 5; }}"
                ),
                format!("{{ {a} a; {name}(&a); }} {name}(new {b});"),
            ),
        };
        self.code += &format!("{code}\n");
        self.run += &format!("{run}\n");
    }
}

fn destructor(class: &str) -> String {
    format!("  virtual ~{class}() {{ REACHED; }}\n")
}
