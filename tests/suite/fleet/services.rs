//! A real PostgreSQL, a real MinIO and real workers, each on loopback and in a temporary folder.

use std::fs::{self, File, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use ghidra_guard::unstable::fleet::{Fleet, FleetSettings, Store};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{World, eventually, stderr, stdout};

pub const PASSWORD: &str = "made-up-database-password";
pub const SECRET_KEY: &str = "made-up-store-secret";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Ended when dropped.
pub struct Process {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let out = || Stdio::from(log.as_file().try_clone().unwrap());
        let child = command.stdin(Stdio::null()).stdout(out()).stderr(out()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("{command:?}: {error}")), log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn said(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn await_saying(&mut self, text: &str, times: usize) {
        eventually(text, || {
            let has_ended = self.child.try_wait().unwrap().is_some();
            let has_said = self.said().matches(text).count() >= times;
            assert!(has_said || !has_ended, "it ended without {text:?}:\n{}", self.said());
            has_said
        });
    }

    /// Says whether it ended well.
    pub fn end(&mut self, signal: Signal) -> bool {
        if self.child.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
        self.child.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.said());
        }
        self.end(Signal::INT);
    }
}

/// It takes only TLS connections with a password.
pub struct Postgres {
    server: Option<Process>,
    port: u16,
    folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let mut postgres =
            Self { server: None, port: free_port(), folder: TempDir::new().unwrap() };
        let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        for (name, content) in [
            ("cert", issued.cert.pem()),
            ("key", issued.signing_key.serialize_pem()),
            ("password", PASSWORD.to_owned()),
            ("hba", "hostssl all all 127.0.0.1/32 scram-sha-256\n".to_owned()),
        ] {
            fs::write(postgres.file(name), content).unwrap();
            fs::set_permissions(postgres.file(name), Permissions::from_mode(0o600)).unwrap();
        }
        for name in ["", "cert", "key", "password", "hba"].iter().filter(|_| is_root()) {
            chown(postgres.file(name), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut init = postgres.command("initdb");
        init.args(["--username=guard", "--pwfile=password", "--encoding=UTF8", "--no-locale"]);
        let output = init.args(["--no-sync", "data"]).output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        postgres.resume();
        postgres
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, name: &str) -> Command {
        // Debian keeps the server out of PATH.
        let debians = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let debians = debians.map(|version| version.path().join("bin").join(name));
        let mut command =
            Command::new(debians.filter(|it| it.exists()).max().unwrap_or(name.into()));
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(self.folder.path()).env("HOME", self.folder.path());
        command
    }

    /// As in a power cut, it has to recover at its next start.
    pub fn crash(&mut self) {
        self.server.take().unwrap().end(Signal::QUIT);
    }

    pub fn resume(&mut self) {
        let mut command = self.command("postgres");
        command.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()]);
        command.args(["--ssl=on", "--max_connections=300"]);
        for (setting, name) in [("ssl_cert", "cert"), ("ssl_key", "key"), ("hba", "hba")] {
            command.arg(format!("--{setting}_file={}", self.file(name).display()));
        }
        self.server.insert(Process::start(&mut command)).await_saying("ready to accept", 1);
    }

    #[allow(dead_code, reason = "only the benchmark looks at it")]
    pub fn id(&self) -> u32 {
        self.server.as_ref().unwrap().id()
    }

    pub fn url(&self) -> String {
        let (port, cert) = (self.port, self.file("cert"));
        let tls = format!("sslmode=verify-full&sslrootcert={}", cert.display());
        format!("postgres://guard:{PASSWORD}@localhost:{port}/postgres?{tls}")
    }

    pub fn sql(&self, statement: &str) -> String {
        let mut psql = self.command("psql");
        let output = psql.args(["-XAtc", statement, &self.url()]).output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        stdout(&output).trim().to_owned()
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub struct Minio {
    server: Option<Process>,
    port: u16,
    folder: TempDir,
}

impl Minio {
    pub fn start() -> Self {
        let mut minio = Self { server: None, port: free_port(), folder: TempDir::new().unwrap() };
        fs::create_dir_all(minio.bucket()).unwrap();
        minio.resume();
        minio
    }

    pub fn bucket(&self) -> PathBuf {
        self.folder.path().join("data/samples")
    }

    pub fn crash(&mut self) {
        self.server.take().unwrap().end(Signal::KILL);
    }

    pub fn resume(&mut self) {
        let address = format!("127.0.0.1:{}", self.port);
        let mut command = Command::new("minio");
        command.args(["server", "--address", &address]).arg(self.folder.path().join("data"));
        command.envs([("MINIO_ROOT_USER", "guard"), ("MINIO_ROOT_PASSWORD", SECRET_KEY)]);
        command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]);
        self.server = Some(Process::start(command.env("HOME", self.folder.path())));
        eventually("MinIO listens", || TcpStream::connect(&address).is_ok());
    }

    pub fn offer_to(&self, world: World) -> World {
        world
            .env("GHIDRA_GUARD_STORE", "s3://samples/guard")
            .env("AWS_ENDPOINT", format!("http://127.0.0.1:{}", self.port))
            .env("AWS_ALLOW_HTTP", "true")
            .env("AWS_ACCESS_KEY_ID", "guard")
            .env("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    }
}

/// Its store is the folder `store`.
pub fn world_with(postgres: &Postgres) -> World {
    let world = World::new().env("GHIDRA_GUARD_DATABASE", postgres.url());
    let store = format!("file://{}", world.root.join("store").display());
    world.env("GHIDRA_GUARD_STORE", store).env("GHIDRA_GUARD_HEAP_MB", "1024")
}

/// For simulated workers. Call it within a runtime.
pub fn fleet_in(postgres: &Postgres, store: &Path) -> Arc<Fleet> {
    let (store, lease) = (Store::Folder(store.to_owned()), Duration::from_secs(600));
    Arc::new(Fleet::new(&FleetSettings { database: postgres.url(), store, lease }).unwrap())
}

pub fn worker(world: &World) -> Process {
    Process::start(&mut world.command(&["worker"]))
}

/// What `status` says of the queue and the workers.
pub fn overview(world: &World) -> Value {
    let output = world.run(&["status", "--fleet", "--json"]);
    assert!(output.status.success(), "{}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// A file that differs from `original` only by bytes at its end.
pub fn variant(original: &Path, copy: &Path, tail: &str) {
    fs::create_dir_all(copy.parent().unwrap()).unwrap();
    let mut content = std::io::Read::chain(File::open(original).unwrap(), tail.as_bytes());
    std::io::copy(&mut content, &mut File::create(copy).unwrap()).unwrap();
}
