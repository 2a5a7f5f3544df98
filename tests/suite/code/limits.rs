//! Code that goes too far ends its own call, and no other.

use serde_json::json;

use super::{UPLOAD, result, run};
use crate::guard::{events, world_with};
use crate::tools::lab::{eventually, text, warning};

#[test]
fn an_endless_loop_ends_with_what_was_printed() {
    let world = world_with("").env("GHIDRA_GUARD_CODE_S", "1");
    let client = world.serve(&[]);
    let endless = run(&client, "print('so far', end='')\nwhile True: pass").fails("timeout");
    endless.saying("over 1 s").saying("It printed:\nso far");
    // The interpreter does not look at its clock while it matches.
    let stuck = "import re\nprint('so far')\nre.search(r'(a+)+\\1b', 'a' * 99)";
    run(&client, stuck).fails("timeout").saying("so far");
    assert_eq!(result(&client, "1 + 1"), 2);
}

#[test]
fn memory_is_limited_at_once_and_in_sum() {
    let world = world_with("").env("GHIDRA_GUARD_CODE_S", "600");
    let client = world.serve(&[]);
    run(&client, "x = 'a' * 10**10").fails("too_large").saying("512 MiB").saying("line 1");
    if cfg!(target_os = "linux") {
        let hoard = "print('so far')\nx = []\nwhile True: x.append(bytes(10**7) + b'a')";
        run(&client, hoard).fails("too_large").saying("512 MiB").saying("so far");
    }
    assert_eq!(result(&client, "len(bytes(10**8))"), 100_000_000);
}

#[test]
fn code_its_depth_its_output_and_its_result_are_limited() {
    let world = world_with("").env("GHIDRA_GUARD_CODE_S", "600");
    let client = world.serve(&[]);
    assert_eq!(result(&client, &format!("1#{}", "-".repeat(65_534))), 1);
    run(&client, &format!("1#{}", "-".repeat(65_535))).fails("too_large").saying("65536");

    let recursing = |depth| format!("def f(n): return n and f(n - 1)\nf({depth})");
    assert_eq!(result(&client, &recursing(990)), 0);
    run(&client, &recursing(1001)).fails("bad_argument").saying("RecursionError");
    assert!(!run(&client, &format!("{}1{}", "[".repeat(30_000), "]".repeat(30_000))).is_ok());

    assert_eq!(warning(&run(&client, "print('é' * 9999 + 'a')").ok(), "truncated"), None);
    let cut = run(&client, "for n in range(30): print('é' * 999)\n7").ok();
    assert!(warning(&cut, "truncated").is_some() && text(&cut["stdout"]).len() <= 20_000);
    assert_eq!(cut["result"], 7);
    run(&client, "print('x' * 30_000)\n1 / 0").fails("bad_argument").saying("only the first 20000");
    run(&client, "'a' * (16 << 20)").fails("too_large").saying("16 MiB");
}

#[test]
fn the_number_of_calls_is_limited() {
    let world = world_with("").env("GHIDRA_GUARD_CODE_S", "600");
    let client = world.serve(&[]);
    let code = "while True:\n  try: list_uploads(no=1)\n  except BaseException: pass";
    run(&client, code).fails("too_large").saying("Calls made: 20000.");
}

#[test]
fn cancelling_ends_the_code_and_is_logged() {
    let world = world_with("").env("GHIDRA_GUARD_CODE_S", "600");
    let client = world.serve(&[]);
    let code = format!("{UPLOAD}upload('a')\nwhile True: pass");
    let id = client.send("tools/call", json!({"name": "run_code", "arguments": {"code": code}}));
    eventually("the code has started", || !events(&world, "outcome").is_empty());
    client.notify("notifications/cancelled", json!({"requestId": id}));
    let outcome = eventually("the run has ended", || events(&world, "outcome").get(1).cloned());
    assert_eq!(outcome["kind"], "cancelled");
    assert_eq!(result(&client, "1 + 1"), 2);
}

#[test]
fn nothing_is_left_from_an_earlier_run() {
    let world = world_with("");
    let client = world.serve(&[]);
    assert_eq!(result(&client, "secret = 7\nsecret"), 7);
    run(&client, "secret").fails("bad_argument").saying("NameError");
}

#[cfg(target_os = "linux")]
#[test]
fn the_interpreter_is_confined_and_ends_with_its_guard() {
    use std::fs;

    let world = world_with("").env("GHIDRA_GUARD_CODE_S", "600").env("A_SECRET", "made-up");
    let client = world.serve(&[]);
    let code = format!("{UPLOAD}upload('a')\nwhile True: pass");
    client.send("tools/call", json!({"name": "run_code", "arguments": {"code": code}}));
    eventually("the code has started", || !events(&world, "outcome").is_empty());

    let read =
        |pid: &str, file| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let is_ours = |pid: &String| {
        read(pid, "status").contains(&format!("\nPPid:\t{}\n", client.pid()))
            && read(pid, "cmdline").contains("interpret")
    };
    let pids = fs::read_dir("/proc").unwrap().flatten();
    let pid = pids.map(|entry| entry.file_name().into_string().unwrap()).find(is_ours).unwrap();
    assert!(read(&pid, "status").contains("Seccomp:\t2") && read(&pid, "environ").is_empty());
    client.kill();
    eventually("the interpreter has ended", || read(&pid, "cmdline").is_empty());
}
