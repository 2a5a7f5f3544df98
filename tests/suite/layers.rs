//! Imports go one way: down the layers at the top, and never in a circle within a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};
use walkdir::WalkDir;

/// Every top-level module. Each imports only from those after it.
const LAYERS: &str = "unstable cli surfaces reports proxy tools project fleet engine config lines";

#[test]
fn imports_go_down_the_layers() {
    let faults = Crate::read("src").upwards(LAYERS);
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn imports_never_go_in_a_circle() {
    let faults = ["src", "crates/policy/src", "crates/guard/src", "crates/python/src"]
        .map(|root| (root, Crate::read(root).circles()));
    assert!(faults.iter().all(|(_, circles)| circles.is_empty()), "{faults:#?}");
}

#[test]
fn tools_reach_the_engine_only_through_project() {
    assert_eq!(Crate::read("src").naming("tools", "engine"), [""; 0]);
}

#[test]
fn every_way_to_import_is_seen() {
    let faults = |low: &str, x: &str| {
        let files = [
            ("lib.rs", "mod a; mod b; mod low;"),
            ("a/mod.rs", "mod x; mod y; mod z; pub use y::{Y as Why, *}; use x::X; fn own() {}"),
            ("a/x.rs", x),
            ("a/y.rs", "use super::z::Z; pub struct Y;"),
            ("a/z.rs", "use crate::{a::x::X, b}; pub struct Z;"),
            ("b.rs", "pub fn f() {}"),
            ("low.rs", low),
        ];
        let files = files.map(|(name, source)| (name.to_owned(), source.to_owned()));
        let parsed = Crate::parse(files);
        [parsed.upwards("a b low"), parsed.circles()].concat()
    };
    assert_eq!(faults("use std::b;", "use super::*; pub(in crate::a) fn f(y: u8) { y; }"), [""; 0]);
    let upwards = ["`low` imports `a`, from above", "`low` imports `b`, from above"];
    assert_eq!(faults("use crate::{a, b};", ""), upwards);
    for low in [
        "use crate::{b::{self, f as g}};",
        "use super::b::*;",
        "fn g() { crate::b::f() }",
        "fn g() { assert!([crate::b::f()]) }",
    ] {
        assert_eq!(faults(low, ""), upwards[1..], "{low}");
    }
    let inner = faults("mod inner { use super::super::b; }", "");
    assert_eq!(inner, ["`low::inner` imports `b`, from above"]);
    for x in ["use super::y;", "use super::Why;", "use super::Y;", "use super::*; type T = Y;"] {
        assert_eq!(faults("", x), ["a circle in `a`: x -> y -> z -> x"], "{x}");
    }
    assert_eq!(faults("", "use super::own;"), ["a circle in `a`: mod.rs -> x -> mod.rs"]);
}

#[test]
fn a_reexport_does_not_name_its_origin() {
    let naming = |a: &str| {
        let files = [("lib", ""), ("a", a), ("b", "pub use crate::c::C;"), ("c", "pub struct C;")];
        Crate::parse(files.map(|(name, source)| (name.into(), source.into()))).naming("a", "c")
    };
    assert_eq!(naming("use crate::b::C;"), [""; 0]);
    assert_eq!(naming("use crate::c::C;"), ["a"]);
}

/// The segments of a path. A module's starts below the crate's root.
type Name = Vec<String>;

#[derive(Default)]
struct Crate {
    modules: BTreeMap<Name, Module>,
    /// The module that is being parsed.
    here: Name,
}

#[derive(Default)]
struct Module {
    items: BTreeSet<String>,
    /// By the name that each gives, which is `*` for a glob.
    uses: Vec<(String, Name)>,
    /// All that it writes, in a `use` or anywhere else.
    paths: BTreeSet<Name>,
}

/// What a path leads to.
enum Found {
    Module(Name),
    ItemOf(Name),
}

impl Crate {
    fn read(root: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
        let files = WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
        Self::parse(files.filter_map(|file| {
            let name = file.strip_prefix(&root).unwrap().to_str()?;
            let is_module = name.ends_with(".rs") && name != "main.rs";
            is_module.then(|| (name.to_owned(), fs::read_to_string(&file).unwrap()))
        }))
    }

    fn parse(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut parsed = Self::default();
        for (name, source) in files {
            let parts = name.trim_end_matches(".rs").split('/');
            parsed.here =
                parts.filter(|part| !["mod", "lib"].contains(part)).map(Into::into).collect();
            parsed.module();
            parsed.visit_file(&syn::parse_file(&source).expect(&name));
        }
        parsed
    }

    fn upwards(&self, layers: &str) -> Vec<String> {
        let level = |name: &str| {
            let level = layers.split_whitespace().position(|layer| layer == name);
            level.unwrap_or_else(|| panic!("`{name}` has no place in the layers"))
        };
        let mut faults = BTreeSet::new();
        for (from, to) in self.imports() {
            if let (Some(low), Some(top)) = (from.first(), to.first())
                && level(top) < level(low)
            {
                faults.insert(format!("`{}` imports `{top}`, from above", from.join("::")));
            }
        }
        faults.into_iter().collect()
    }

    fn circles(&self) -> Vec<String> {
        let mut siblings: BTreeMap<&[String], BTreeMap<&str, BTreeSet<&str>>> = BTreeMap::new();
        let imports = self.imports();
        for (from, to) in &imports {
            let depth = from.iter().zip(to).take_while(|(a, b)| a == b).count();
            let [a, b] = [from, to].map(|name| name.get(depth).map_or("mod.rs", String::as_str));
            siblings.entry(&from[..depth]).or_default().entry(a).or_default().insert(b);
        }
        let circles = siblings.iter().filter_map(|(parent, graph)| {
            let mut cleared = BTreeSet::new();
            let way = graph.keys().find_map(|start| circle(graph, vec![start], &mut cleared))?;
            Some(format!("a circle in `{}`: {way}", parent.join("/")))
        });
        circles.collect()
    }

    /// The modules in `top` that write a path through a module in `low`.
    fn naming(&self, top: &str, low: &str) -> Vec<String> {
        let within = |name: &Name, top: &str| name.first().is_some_and(|first| first == top);
        let names = |from: &Name, path: &Name| {
            (1..=path.len()).any(|end| {
                let found = self.resolve(from, &path[..end], end < path.len(), &mut vec![]);
                matches!(found, Some(Found::Module(to)) if within(&to, low))
            })
        };
        let modules = self.modules.iter().filter(|(from, module)| {
            within(from, top) && module.paths.iter().any(|path| names(from, path))
        });
        modules.map(|(from, _)| from.join("::")).collect()
    }

    /// Each module with each other one that it names, or that defines something which it names.
    fn imports(&self) -> BTreeSet<(Name, Name)> {
        let mut imports = BTreeSet::new();
        for (from, module) in &self.modules {
            for path in &module.paths {
                for end in 1..=path.len() {
                    let to = match self.resolve(from, &path[..end], end < path.len(), &mut vec![]) {
                        // A lone word is a variable, and a parent is only passed on the way.
                        Some(Found::Module(to)) if path.len() > 1 && !from.starts_with(&to) => to,
                        Some(Found::ItemOf(to)) if to != *from => to,
                        _ => continue,
                    };
                    imports.insert((from.clone(), to));
                }
            }
        }
        imports
    }

    /// None for what is not ours. `goes_on` tells a module from a function of the same name.
    fn resolve(
        &self,
        from: &Name,
        path: &[String],
        goes_on: bool,
        asked: &mut Vec<Name>,
    ) -> Option<Found> {
        let (last, before) = path.split_last()?;
        let scope = match before {
            [] => from.clone(),
            _ => match self.resolve(from, before, true, asked)? {
                Found::Module(scope) => scope,
                item => return Some(item),
            },
        };
        match last.as_str() {
            "crate" => return Some(Found::Module(Name::new())),
            "super" => return Some(Found::Module(scope.split_last()?.1.to_vec())),
            "self" | "*" => return Some(Found::Module(scope)),
            _ => {}
        }
        let (module, full) = (&self.modules[&scope], [&scope, &path[before.len()..]].concat());
        let child = self.modules.contains_key(&full).then(|| Found::Module(full.clone()));
        // Imports may lead back to themselves, as in `use regex::regex`.
        if (goes_on && child.is_some()) || asked.contains(&full) {
            return child;
        }
        if module.items.contains(last) {
            return Some(Found::ItemOf(scope));
        }
        asked.push(full);
        let used = |name| module.uses.iter().filter(move |(given, _)| given == name);
        let found = match used(last.as_str()).next() {
            Some(_) => used(last)
                .find_map(|(_, path)| self.resolve(&scope, path, goes_on, asked))
                .or(child),
            None => child.or_else(|| {
                used("*").find_map(|(_, glob)| {
                    let path = [&glob[..glob.len() - 1], &path[before.len()..]].concat();
                    self.resolve(&scope, &path, goes_on, asked)
                })
            }),
        };
        asked.pop();
        found
    }

    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.here.clone()).or_default()
    }

    fn add_use(&mut self, mut path: Name, tree: &UseTree) {
        let (last, given) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree));
            }
            UseTree::Name(name) => (name.ident.to_string(), None),
            UseTree::Rename(name) => (name.ident.to_string(), Some(name.rename.to_string())),
            UseTree::Glob(_) => ("*".to_owned(), None),
        };
        let given = given.unwrap_or_else(|| {
            if last == "self" { path[path.len() - 1].clone() } else { last.clone() }
        });
        path.push(last);
        self.module().uses.push((given, path.clone()));
        self.module().paths.insert(path);
    }
}

impl Visit<'_> for Crate {
    fn visit_item(&mut self, item: &Item) {
        let defined = match item {
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Macro(item) => item.ident.as_ref(),
            Item::Static(item) => Some(&item.ident),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            _ => None,
        };
        self.module().items.extend(defined.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.here.push(item.ident.to_string());
        visit::visit_item_mod(self, item);
        self.here.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Name::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.module()
            .paths
            .insert(path.segments.iter().map(|step| step.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    /// The arguments of macros and attributes, which syn leaves unparsed.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let (mut path, mut between) = (Name::new(), String::new());
        for token in tokens.clone() {
            match token {
                TokenTree::Ident(word) => {
                    if between != "::" {
                        path.clear();
                    }
                    if between != "." {
                        path.push(word.to_string());
                        self.module().paths.insert(path.clone());
                    }
                    between.clear();
                }
                TokenTree::Punct(mark) => between.push(mark.as_char()),
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                TokenTree::Literal(_) => {}
            }
        }
    }
}

/// A circle that `way` leads into. `cleared` holds the nodes that are known to lead into none.
fn circle<'a>(
    graph: &BTreeMap<&'a str, BTreeSet<&'a str>>,
    way: Vec<&'a str>,
    cleared: &mut BTreeSet<&'a str>,
) -> Option<String> {
    let (&last, before) = way.split_last()?;
    if let Some(start) = before.iter().position(|&node| node == last) {
        return Some(way[start..].join(" -> "));
    }
    if cleared.contains(last) {
        return None;
    }
    let found = graph
        .get(last)?
        .iter()
        .find_map(|&next| circle(graph, [&way[..], &[next]].concat(), cleared));
    cleared.insert(last);
    found
}
