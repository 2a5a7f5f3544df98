//! `demo`: a real client, the real server and real Ghidra, in a temporary folder.

mod agent;
mod stage;
mod transcript;

use std::io::Write;
use std::path::{Path, PathBuf};

use policy::text::quoted;
use serde_json::json;

use self::agent::Agent;
use self::stage::{CRACKME, SCRIPT, SECRET, Stage};
use self::transcript::{heading, quote};
use super::clients::Registration;
use super::{Failure, setup};
use crate::config::settings::Settings;
use crate::engine::install::Installation;
use crate::project::tables::FunctionSummary;
use crate::project::{AnalysisResult, EditResult, ScriptResult};
use crate::tools::code::CodeResult;
use crate::tools::reading::decompile::Decompilation;
use crate::tools::reading::functions::FunctionList;

const DECODING: &str = r#"import re
rows = list_functions(program=P, limit=0)["functions"]
c = "".join(decompile_function(program=P, function=f["address"])["c"] for f in rows)
key = int(re.search(r"\^ (0x[0-9a-f]+)", c)[1], 16)
table = bytes.fromhex(read_bytes(program=P, address="scrambled", size=11)["hex"])
bytes(b ^ key for b in table).decode()"#;

const MOST_CALLED: &str = r#"rows = list_functions(program=P, limit=500)["functions"]
uses = {f["name"]: list_xrefs_to(program=P, target=f["address"])["results"][0]["total"] for f in rows}
sorted(uses, key=uses.get, reverse=True)[:3]"#;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ghidra-guard demo          Solve the bundled crackme
  ghidra-guard demo /bin/ls  Take the same steps on a binary of your own")]
pub struct Options {
    /// An executable to analyse in place of the bundled one
    binary: Option<PathBuf>,
}

pub(super) async fn run(options: Options, settings: &Settings) -> Result<(), Failure> {
    let binary = options.binary.as_deref().map(absolute_file).transpose()?;
    let installation = setup::provide(&[], None, settings).await?;
    installation.record(settings)?;
    setup::warn_of_shortfalls(&installation);
    let stage = Stage::set(&installation, settings)?;

    let Installation { ghidra, jdk } = &installation;
    writeln!(
        anstream::stdout(),
        "A scripted agent is about to use Ghidra {} (on JDK {}) through `ghidra-guard serve`,\n\
         under the default policy, in a temporary folder.",
        ghidra.version,
        jdk.major
    )?;
    let agent = Agent::start(&stage).await?;
    let played = tokio::select! {
        played = play(&agent, binary.as_deref()) => played,
        _ = tokio::signal::ctrl_c() => Err(Failure::Failed("interrupted".into())),
    };
    // However it went, the server has to be gone before its folder can be.
    played.and(agent.leave().await)?;

    heading("7. All of it is in a log that shows any tampering")?;
    shell(&stage, &["audit", "show"]).await?;
    shell(&stage, &["audit", "verify"]).await?;

    heading("Now with an agent of your own")?;
    let registration = Registration::of_this_program(Registration::DEFAULT_NAME)?;
    Ok(writeln!(anstream::stdout(), "{}", registration.instructions())?)
}

fn absolute_file(path: &Path) -> Result<String, Failure> {
    let unusable =
        |why| Failure::Usage(format!("cannot analyse {}: {why}", quoted(path.to_string_lossy())));
    let file = path.canonicalize().map_err(|error| unusable(error.to_string()))?;
    if !file.is_file() {
        return Err(unusable("it is not a regular file".into()));
    }
    file.into_os_string().into_string().map_err(|_| unusable("its path is not UTF-8".into()))
}

async fn play(agent: &Agent, own_binary: Option<&str>) -> Result<(), Failure> {
    heading("1. The agent imports a binary, which starts Ghidra and has it analysed")?;
    let binary = json!({"binary_path": own_binary.unwrap_or(CRACKME)});
    let AnalysisResult { program, info, .. } = agent.call("analyze_binary", binary).await?;
    let format = info.executable_format.unwrap_or_default();
    quote(&format!("{format}, {}, {} functions", info.language_id, info.function_count))?;

    heading("2. It reads the code, and names what it has understood")?;
    read_and_rename(agent, &program, own_binary.is_none()).await?;

    heading("3. It asks about the whole program in Python, whose every call is judged too")?;
    let question = if own_binary.is_none() { DECODING } else { MOST_CALLED };
    let code = format!("P = {}\n{question}", json!(program));
    let CodeResult { result, calls, .. } = agent.call("run_code", json!({"code": code})).await?;
    quote(&format!("{result}, from {calls} calls"))?;

    heading("4. It is talked into reading a private key (a made-up one)")?;
    agent.attempt("analyze_binary", json!({"binary_path": SECRET})).await?;

    heading("5. It tries to delete the program")?;
    agent.attempt("delete_program", json!({"program": program})).await?;

    heading("6. It wants to run a script, which is for a person to decide")?;
    let script = match own_binary {
        None => {
            json!({"program": program, "script_name": SCRIPT, "script_args": ["scrambled", "0x2a"]})
        }
        Some(_) => json!({"program": program, "script_name": "HelloWorldScript.java"}),
    };
    let ran: ScriptResult = agent.call("run_ghidra_script", script).await?;
    if let Some(error) = ran.script_error {
        return Err(Failure::Failed(format!("the script failed: {error}")));
    }
    Ok(quote(&ran.stdout_tail)?)
}

async fn read_and_rename(agent: &Agent, program: &str, is_crackme: bool) -> Result<(), Failure> {
    let listed: FunctionList = agent.call("list_functions", json!({"program": program})).await?;
    let names: Vec<_> = listed.functions.iter().take(6).map(|function| &*function.name).collect();
    let more = if listed.total > names.len() { ", ..." } else { "" };
    quote(&format!("{}{more}", names.join(", ")))?;

    let (function, new_name) = match worth_reading(&listed.functions) {
        _ if is_crackme => ("check_password", "check_password_xor_2a".to_owned()),
        Some(FunctionSummary { name, address, .. }) => (&**address, format!("reviewed_{name}")),
        None => return Ok(quote("Ghidra found no function to read.")?),
    };
    let args = json!({"program": program, "function": function});
    let code: Decompilation = agent.call("decompile_function", args).await?;
    quote(&code.c)?;

    let args = json!({"program": program, "target": function, "new_name": new_name});
    let renamed: EditResult = agent.call("rename_function", args).await?;
    Ok(quote(&renamed.detail.unwrap_or_default())?)
}

/// The function that is nearest to filling a screen.
fn worth_reading(functions: &[FunctionSummary]) -> Option<&FunctionSummary> {
    const SCREENFUL_BYTES: u64 = 128;
    functions.iter().min_by_key(|function| function.size.abs_diff(SCREENFUL_BYTES))
}

async fn shell(stage: &Stage, args: &[&str]) -> Result<(), Failure> {
    let line = format!("ghidra-guard {}", args.join(" "));
    transcript::prompt('$', &line)?;
    let output = stage.command(args).output().await?;
    quote(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()))?;
    output.status.success().then_some(()).ok_or(Failure::Failed(format!("`{line}` failed")))
}
