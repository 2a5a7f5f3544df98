//! The Python that runs before the code, with what the interpreter lacks.

use std::collections::BTreeSet;

const ALWAYS: [&str; 6] = [
    include_str!("../prelude/arrays.py"),
    include_str!("../prelude/builtins.py"),
    include_str!("../prelude/loops.py"),
    include_str!("../prelude/methods.py"),
    include_str!("../prelude/operators.py"),
    include_str!("../prelude/percent.py"),
];

/// Each is a class of that name.
const MODULES: [(&str, &str); 8] = [
    ("gzip", include_str!("../prelude/gzip.py")),
    ("hashlib", include_str!("../prelude/hashlib.py")),
    ("itertools", include_str!("../prelude/itertools.py")),
    ("operator", include_str!("../prelude/operator.py")),
    ("re", include_str!("../prelude/re.py")),
    ("string", include_str!("../prelude/string.py")),
    ("struct", include_str!("../prelude/struct.py")),
    ("zlib", include_str!("../prelude/zlib.py")),
];

/// Builtins that the code gets from the prelude, where each is called `own_NAME`.
const SUPPLIED: &str = "ToolError bytearray callable filter format isinstance map max min pow \
                        round sorted sum";

/// The interpreter's builtins that the prelude uses. It takes them as defaults of arguments, so
/// that code which assigns to `len` or `bytes` does not change it.
const USED: &str = "abs all any bool bytes chr dict enumerate float getattr hasattr int isinstance \
                    iter len list max min next ord pow range repr round set setattr sorted str \
                    sum tuple type zip";

/// What some code needs of the prelude, as its name there and in the code.
#[derive(Default)]
pub(crate) struct Needs(BTreeSet<(String, String)>);

impl Needs {
    /// Returns the name under which the code has this function or module.
    pub(crate) fn helper(&mut self, name: &str) -> String {
        let global = format!("_prelude_{name}");
        self.0.insert((name.to_owned(), global.clone()));
        global
    }

    /// None if the module is the interpreter's to find.
    pub(crate) fn module(&mut self, name: &str) -> Option<String> {
        MODULES.iter().any(|(module, _)| *module == name).then(|| self.helper(name))
    }

    pub(crate) fn note_name(&mut self, name: &str) {
        if SUPPLIED.split_whitespace().any(|supplied| supplied == name) {
            self.0.insert((format!("own_{name}"), name.to_owned()));
        }
    }

    /// It is all inside one function, so that the code sees only what it needs.
    pub(crate) fn source(&self) -> String {
        if self.0.is_empty() {
            return "pass".to_owned();
        }
        let is_needed = |module: &str| self.0.iter().any(|(name, _)| name == module);
        let modules = MODULES.iter().filter(|(name, _)| is_needed(name)).map(|(_, text)| text);
        let lines = ALWAYS.iter().chain(modules).flat_map(|text| text.lines());
        let body: String = lines.flat_map(|line| [" ", line, "\n"]).collect();
        let defaults: String =
            USED.split_whitespace().flat_map(|name| [name, "=", name, ","]).collect();
        let inner: String = self.0.iter().flat_map(|(name, _)| [name, ","]).collect();
        let outer: String = self.0.iter().flat_map(|(_, name)| [name, ","]).collect();
        format!("def _prelude({defaults}):\n{body} return {inner}\n{outer} = _prelude()")
    }
}
