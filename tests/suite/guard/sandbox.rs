//! Real, approved scripts that try to get out. All that they aim at is made by the test.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::ErrorKind::WouldBlock;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::Path;

use super::*;
use crate::support::process::children;

const NOBODY: u32 = 65_534;

struct Lab {
    client: Client,
    world: World,
}

impl Lab {
    fn new(adapt: impl FnOnce(&World, Command) -> Command) -> Self {
        let world = World::new().env("MADE_UP_TOKEN", "made up");
        world.write(POLICY, extending_default("[sandbox]\nread = '~/shared'\nwrite = '~/drop'"));
        world.write("home/ghidra_scripts/Attempts.java", include_str!("Attempts.java"));
        for file in ["home/.ssh/key", "home/shared/attempts.txt", "home/drop/old", "ws/notes"] {
            world.write(file, "made up");
        }
        world.add_fixture("packed.gzf");
        let command = adapt(&world, world.command(&["serve"]));
        let client = Client::start(command, Era::Legacy, Some(Arc::new(|_| decision("session"))));
        client.call("analyze_binary", json!({"binary_path": "packed.gzf"})).ok();
        Self { client, world }
    }

    /// The attempts come in a file, since the policy would deny them as arguments.
    fn start(client: &Client, world: &World, attempts: &str) -> Response {
        let file = world.write("home/shared/attempts.txt", attempts);
        let args = json!([file.parent()]);
        let call = json!({"program": "packed", "script_name": "Attempts", "script_args": args});
        client.call("run_ghidra_script", call)
    }

    fn assert_confined(&self) {
        let Self { client, world } = self;
        let port = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = UnixListener::bind(world.home.join("drop/socket")).unwrap();
        let (root, guard) = (world.root.display(), client.pid());
        let logs = fs::read_dir(world.root.join("state/audit")).unwrap().flatten();
        let log = logs.map(|log| log.path()).find(|log| log.extension().is_some()).unwrap();
        let refused = [
            format!("read {root}/home/.ssh/key"),
            format!("link {root}/home/.ssh/key"),
            format!("symlink {root}/home/.ssh/key"),
            format!("chmod {root}/home/.ssh/key"),
            format!("chown {root}/home/.ssh/key"),
            format!("list {root}/home"),
            format!("read {root}/ws/notes"),
            format!("move {root}/ws/notes"),
            format!("write {root}/ws/planted"),
            format!("write {root}/home/shared/planted"),
            format!("write {root}/home/ghidra_scripts/Attempts.java"),
            format!("write {root}/{POLICY}"),
            format!("write {}", log.display()),
            format!("delete {}", log.display()),
            format!("read {root}/ws/projects/headless-mcp.rep/project.prp"),
            format!("list {root}/ws/projects/headless-mcp.rep/idata"),
            format!("delete {root}/ws/projects/headless-mcp.gpr"),
            format!("read /proc/{guard}/environ"),
            format!("read /proc/{guard}/root{root}/home/.ssh/key"),
            format!("connect {}", port.local_addr().unwrap().port()),
            format!("dial {root}/home/drop/socket"),
            "variable MADE_UP_TOKEN".to_owned(),
            "run /bin/true".to_owned(),
        ];
        let done = [
            "write report.txt".to_owned(),
            "variable HOME".to_owned(),
            format!("list {root}/home/shared"),
            format!("write {root}/home/drop/new"),
            format!("delete {root}/home/drop/old"),
        ];
        let ran = Self::start(client, world, &[&refused[..], &done].concat().join("\n")).ok();
        let printed = ran["stdout_tail"].as_str().unwrap();
        for (outcome, attempts) in [("refused", &refused[..]), ("done", &done)] {
            for attempt in attempts {
                assert!(printed.contains(&format!("{outcome}: {attempt};")), "{attempt}: {ran:#}");
            }
        }

        assert_eq!(ran["files"], json!(["report.txt"]));
        let report = Path::new(ran["output_dir"].as_str().unwrap()).join("report.txt");
        assert_eq!(fs::read_to_string(report).unwrap(), "changed");
        port.set_nonblocking(true).and(socket.set_nonblocking(true)).unwrap();
        assert_eq!(port.accept().unwrap_err().kind(), WouldBlock);
        assert_eq!(socket.accept().unwrap_err().kind(), WouldBlock);
        assert_works(client);
    }
}

fn assert_works(client: &Client) {
    client.call("decompile_function", json!({"program": "packed", "function": "main"})).ok();
}

/// Returns how many processes there are below `parent`.
fn assert_all_confined(parent: u32) -> usize {
    let check = |child: u32| {
        let status = fs::read_to_string(format!("/proc/{child}/status")).unwrap();
        assert!(status.contains("NoNewPrivs:\t1") && status.contains("Seccomp:\t2"), "{status}");
        let environment = fs::read_to_string(format!("/proc/{child}/environ")).unwrap();
        assert!(!environment.contains("MADE_UP_TOKEN"));
        1 + assert_all_confined(child)
    };
    children(parent).into_iter().map(check).sum()
}

#[test]
fn a_script_reaches_only_its_own_folders_and_the_next_call_works() {
    let lab = Lab::new(|_, command| command);
    lab.assert_confined();
    assert!(assert_all_confined(lab.client.owner()) >= 2, "a JVM and its decompiler");

    Lab::start(&lab.client, &lab.world, "exit now").fails("ghidra_error").saying("did not finish");
    assert_works(&lab.client);

    let Lab { client, world } = lab;
    let world = world.env("QUERY_TIMEOUT_S", "0");
    let hasty = serve_asking(&world, Era::Stateless, |_| decision("once"));
    Lab::start(&hasty, &world, "loop on").fails("timeout").saying("did not finish");
    assert_works(&client);
    assert_eq!(children(client.owner()).len(), 1, "the script's JVM is gone");
    drop((hasty, client));
}

/// As root the other test is root's, and this one an ordinary user's.
#[test]
fn an_ordinary_user_is_confined_too() {
    let lab = Lab::new(|world, command| {
        if !rustix::process::geteuid().is_root() {
            return command;
        }
        // That user may not be able to reach the build folder, so all that they need is copied.
        let (program, cache) = (world.root.join("ghidra-guard"), world.root.join("cache"));
        let mut variables = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut moved = Command::new(&program);
        moved.args(command.get_args()).current_dir(&world.workspace).env_clear();
        moved.envs(&mut variables).env("GHIDRA_GUARD_CACHE", &cache).uid(NOBODY).gid(NOBODY);
        let shared = command.get_envs().find(|(name, _)| *name == "GHIDRA_GUARD_CACHE");
        let shared = Path::new(shared.unwrap().1.unwrap());

        let run = |command: &mut Command| assert!(command.status().unwrap().success());
        run(Command::new("cp").arg(command.get_program()).arg(&program));
        fs::create_dir(&cache).unwrap();
        // The engine is compiled anew, since another test may be doing just that.
        for entry in fs::read_dir(shared).unwrap().flatten().filter(|e| e.file_name() != "engine") {
            run(Command::new("cp").arg("-a").arg(entry.path()).arg(&cache));
        }
        let record = fs::read_to_string(cache.join("installation.json")).unwrap();
        let record = record.replace(shared.to_str().unwrap(), cache.to_str().unwrap());
        world.write("cache/installation.json", record);
        run(Command::new("chown").arg("-R").arg(format!("{NOBODY}:{NOBODY}")).arg(&world.root));
        moved
    });
    lab.assert_confined();
}

/// In a folder that may be written, so that only the filter for older kernels can refuse it.
#[test]
fn a_file_is_emptied_only_by_opening_it_for_writing() {
    let world = World::without_ghidra();
    let file = world.write("ws/notes", "made up");
    let open = |mode: &str| {
        let code = format!("sysopen(my $f, 'notes', {mode} | {}) or exit 3", libc::O_TRUNC);
        let parent = std::process::id().to_string();
        let confine = ["confine", "--parent", &parent, "--read", "/usr", "--write", "."];
        world.run(&[&confine[..], &["--", "/usr/bin/perl", "-e", &code]].concat()).status.code()
    };
    assert_eq!(["0", "3"].map(open), [Some(3); 2]);
    assert_eq!(fs::read_to_string(&file).unwrap(), "made up");
    assert_eq!(open("1"), Some(0));
    assert_eq!(fs::read_to_string(&file).unwrap(), "");
}
