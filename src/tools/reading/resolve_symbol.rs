//! Following a symbol from the programs that import it to the one that implements it.

use guard::catalog::args::OneOr;
use guard::error::CallError;
use policy::text::quoted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::{Context, Program, ProgramFailure, Searched, Sought};
use crate::tools::args::AnyPrograms;
use crate::tools::tool::Tool;

/// Follows an import across programs to the one that implements it.
///
/// It goes from the name's importers through forwarders and Windows API sets to `terminal_program`.
#[derive(Deserialize, JsonSchema)]
pub struct ResolveSymbol {
    /// An exact name, or a JSON array of several.
    name: OneOr<String>,
    #[serde(flatten)]
    _programs: AnyPrograms,
}

impl Tool for ResolveSymbol {
    type Output = SymbolResolution;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let names = self.name.as_slice();
        let Searched { answers: mut searched, failures, ruled_out } =
            cx.each_program(false, Sought::Names(names), |program| known(program, names)).await?;
        let lacking = |program| Known { program, internal_name: None, symbols: Vec::new() };
        searched.extend(ruled_out.into_iter().map(lacking));
        let results = names.iter().map(|name| chain(name, &searched));
        Ok(SymbolResolution {
            programs_searched: searched.len(),
            results: results.collect(),
            failures,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolResolution {
    pub programs_searched: usize,
    pub results: Vec<SymbolChain>,
    pub failures: Vec<ProgramFailure>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolChain {
    pub name: String,
    pub layers: Vec<SymbolLocation>,
    pub terminal_program: Option<String>,
    pub absent_from: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolLocation {
    pub program: String,
    pub internal_name: Option<String>,
    pub roles: Vec<String>,
    pub address: Option<String>,
    pub library: Option<String>,
    pub library_program: Option<String>,
    pub thunk_target: Option<String>,
    pub thunk_library: Option<String>,
    pub is_thunk: bool,
    pub is_terminal: bool,
}

/// What one program makes of each name.
#[derive(Deserialize)]
struct Known {
    #[serde(default)]
    program: String,
    internal_name: Option<String>,
    symbols: Vec<Roles>,
}

#[derive(Clone, Deserialize)]
struct Roles {
    name: String,
    roles: Vec<String>,
    address: Option<String>,
    library: Option<String>,
    thunk_target: Option<String>,
    thunk_library: Option<String>,
    is_thunk: bool,
}

async fn known(program: Program, names: &[String]) -> Result<Known, CallError> {
    let Some(all) = program.kept_table::<Vec<Roles>>("all_symbol_roles").await? else {
        let known = program.ask("symbol_roles", json!({"names": names})).await?;
        return Ok(Known { program: program.name(), ..known });
    };
    let symbols = all.value.iter().filter(|it| names.contains(&it.name)).cloned().collect();
    Ok(Known { program: program.name(), internal_name: Some(program.info().await?.name), symbols })
}

fn chain(name: &str, searched: &[Known]) -> SymbolChain {
    let (mut layers, mut absent_from) = (Vec::new(), Vec::new());
    for program in searched {
        match program.symbols.iter().find(|it| it.name == name && !it.roles.is_empty()) {
            Some(symbol) => layers.push(layer(program, symbol.clone(), searched)),
            None => absent_from.push(program.program.clone()),
        }
    }
    absent_from.sort();
    layers.sort_by_key(|layer| (rank(&layer.roles), layer.program.clone()));

    let terminals = layers.iter().filter(|layer| layer.is_terminal);
    let terminals: Vec<_> = terminals.map(|layer| layer.program.clone()).collect();
    let terminal_program = terminals.first().filter(|_| terminals.len() == 1).cloned();
    let mut notes = Vec::new();
    for layer in &mut layers {
        if let Some(library) = layer.library.as_ref().filter(|library| is_api_set(library)) {
            layer.library_program = layer.library_program.take().or(terminal_program.clone());
            notes.push(format!(
                "{} imports it from the API set {}, a name that Windows maps to a real library \
                 when it loads the program",
                quoted(&layer.program),
                quoted(library)
            ));
        }
    }
    if terminals.len() > 1 {
        let all = terminals.iter().map(quoted).collect::<Vec<_>>().join(", ");
        notes.push(format!("several programs implement it: {all}"));
    } else if terminals.is_empty() && !layers.is_empty() {
        notes
            .push("no searched program exports its own code for it; import its library".to_owned());
    }
    SymbolChain { name: name.to_owned(), layers, terminal_program, absent_from, notes }
}

fn layer(program: &Known, symbol: Roles, searched: &[Known]) -> SymbolLocation {
    let is_library = |candidate: &&Known| {
        let names = [Some(&candidate.program), candidate.internal_name.as_ref()];
        let library = symbol.library.as_ref();
        names.iter().flatten().any(|name| library.is_some_and(|l| l.eq_ignore_ascii_case(name)))
    };
    SymbolLocation {
        program: program.program.clone(),
        internal_name: program.internal_name.clone(),
        library_program: searched.iter().find(is_library).map(|library| library.program.clone()),
        is_terminal: rank(&symbol.roles) == Rank::Implements,
        roles: symbol.roles,
        address: symbol.address,
        library: symbol.library,
        thunk_target: symbol.thunk_target,
        thunk_library: symbol.thunk_library,
        is_thunk: symbol.is_thunk,
    }
}

#[derive(Eq, Ord, PartialEq, PartialOrd)]
enum Rank {
    Imports,
    Forwards,
    Implements,
    Local,
}

fn rank(roles: &[String]) -> Rank {
    let has = |role: &str| roles.iter().any(|held| held == role);
    match (has("import"), has("export")) {
        (true, false) => Rank::Imports,
        (true, true) => Rank::Forwards,
        (false, true) => Rank::Implements,
        (false, false) => Rank::Local,
    }
}

fn is_api_set(library: &str) -> bool {
    let library = library.to_ascii_lowercase();
    library.starts_with("api-ms-") || library.starts_with("ext-ms-")
}
