use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;
use std::{env, fs};

use serde_json::Value;

use super::{Client, Era};

pub(super) const COMMAND: &str = env!("CARGO_BIN_EXE_ghidra-guard");

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/bin").join(name)
}

pub fn stdout(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// A cache that holds Ghidra: the one in `GHIDRA_INSTALL_DIR` if that is set, else the Maven jar.
fn cache_with_ghidra() -> &'static Path {
    static CACHE: OnceLock<PathBuf> = OnceLock::new();
    CACHE.get_or_init(|| {
        let own = env::var_os("GHIDRA_INSTALL_DIR").is_some();
        let root = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let cache = root.join(if own { "cache-own" } else { "cache-maven" });
        let mut setup = Command::new(COMMAND);
        setup.args(["setup", "--no-verify"]).env("GHIDRA_GUARD_CACHE", &cache);
        setup.env("GHIDRA_GUARD_HOME", root.join("state"));
        if !own {
            setup.args(["--from", "maven"]);
        }
        let output = setup.output().unwrap();
        assert!(output.status.success(), "the tests need Ghidra: {}", stderr(&output));
        cache
    })
}

/// A home folder, a workspace (the working directory), and the guard's state, all temporary.
pub struct World {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub workspace: PathBuf,
    variables: Vec<(String, std::ffi::OsString)>,
    /// Kibibytes of memory, and seconds of processor time.
    cap: Option<(u32, u32)>,
}

impl World {
    /// A machine that has Ghidra.
    pub fn new() -> Self {
        let world = Self::without_ghidra().env("GHIDRA_GUARD_CACHE", cache_with_ghidra());
        ["GHIDRA_INSTALL_DIR", "JAVA_HOME"].into_iter().fold(
            world,
            |world, name| match env::var_os(name) {
                Some(value) => world.env(name, value),
                None => world,
            },
        )
    }

    pub fn without_ghidra() -> Self {
        // The name starts with a dot, which Ghidra 12 refuses in a project's path.
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, workspace) = (root.join("home"), root.join("ws"));
        fs::create_dir(&home).unwrap();
        fs::create_dir(&workspace).unwrap();
        let world =
            Self { _folder: folder, root, home, workspace, variables: Vec::new(), cap: None };
        let (home, state) = (world.home.clone(), world.root.join("state"));
        // Nothing listens there, so no test can download a release by accident.
        let world = world.env("GHIDRA_GUARD_MIRROR", "http://127.0.0.1:9");
        // An engine then ends with its last client.
        let world = world.env("GHIDRA_GUARD_IDLE_S", "0");
        // Tests share few cores, and most never read that C.
        let world = world.env("GHIDRA_GUARD_AHEAD_CORES", "0");
        world.env("PATH", env!("PATH")).env("HOME", home).env("GHIDRA_GUARD_HOME", state)
    }

    /// Each command gets 512 MiB of memory and five minutes of processor time.
    pub fn capped(self) -> Self {
        Self { cap: Some((512 << 10, 300)), ..self }
    }

    /// Each process, a JVM too, gets 2 GiB of memory and half an hour of processor time.
    pub fn capped_with_ghidra(self) -> Self {
        Self { cap: Some((2 << 20, 1800)), ..self }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Writes a file below the root, such as `ws/a.bin` or `home/.ssh/key`.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Copies a fixture into the workspace.
    pub fn add_fixture(&self, name: &str) -> PathBuf {
        self.write(&format!("ws/{name}"), fs::read(fixture(name)).unwrap())
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(if self.cap.is_some() { "sh" } else { COMMAND });
        if let Some((memory, time)) = self.cap {
            let capped = format!(r#"ulimit -d {memory}; ulimit -t {time}; exec "$0" "$@""#);
            command.args(["-c", &capped, COMMAND]);
        }
        command.args(args).current_dir(&self.workspace).env_clear();
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    /// `serve` with `flags`, and a client that cannot be asked.
    pub fn serve(&self, flags: &[&str]) -> Client {
        Client::start(self.command(&[&["serve"], flags].concat()), Era::Legacy, None)
    }

    /// `serve` under a policy that allows everything.
    pub fn serve_allowing_all(&self) -> Client {
        let policy = self.write("allow-all.toml", "version = 1\ndefault = \"allow\"\n");
        self.serve(&["--policy", policy.to_str().unwrap()])
    }

    /// The records of the audit log.
    pub fn log(&self) -> Vec<Value> {
        let output = self.run(&["audit", "show", "--json"]);
        assert!(output.status.success(), "{}", stderr(&output));
        stdout(&output).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
