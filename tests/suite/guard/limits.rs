//! `[[limit]]`, and each stated bound from just below and just above.

use std::fs;

use base64::prelude::*;

use super::*;
use crate::tools::lab::eventually;

#[test]
fn a_rate_counts_matching_calls_also_through_a_reload() {
    let limit = "[[limit]]\nname = 'uploads'\neffect = 'import'\nrate = '2/hour'";
    let world = world_with(limit).capped();
    let client = world.serve(&[]);
    upload(&client, "denied.pem").fails("denied");
    upload(&client, "a").ok();
    upload(&client, "b").ok();
    let refusal = upload(&client, "c").fails("rate_limited").saying("`uploads`");
    assert!(refusal.details["retry_after_s"].as_u64().unwrap() > 0);
    list_uploads(&client).ok();

    world.write(POLICY, extending_default(&format!("# Edited.\n{limit}")));
    upload(&client, "c").fails("rate_limited");
    assert!(!world.workspace.join("projects/samples/c").exists());
}

#[test]
fn a_policy_has_up_to_a_mebibyte() {
    let world = World::without_ghidra().capped();
    let mut policy = extending_default("") + "#";
    policy += &"-".repeat((1 << 20) - policy.len());
    world.write(POLICY, &policy);
    assert_ends(&world.run(&["policy", "check"]), 0, "ok");
    world.write(POLICY, policy + "-");
    assert_ends(&world.run(&["policy", "check"]), 1, "over 1048576 bytes");
}

#[test]
fn extends_goes_eight_deep() {
    let world = World::without_ghidra().capped();
    world.write("ws/0.toml", "version = 1\ndefault = 'deny'");
    for depth in 1..=9 {
        let policy = format!("version = 1\nextends = '{}.toml'", depth - 1);
        world.write(&format!("ws/{depth}.toml"), policy);
    }
    assert_ends(&world.run(&["policy", "check", "8.toml"]), 0, "ok");
    assert_ends(&world.run(&["policy", "check", "9.toml"]), 1, "over 8 deep");
}

#[test]
fn strings_lists_and_nesting_are_bounded() {
    let world = World::without_ghidra().capped();
    let client = world.serve(&["--policy", "read-only"]);
    let comment = |bytes| json!({"program": "p", "address": "a", "comment": "c".repeat(bytes)});
    client.call("set_comment", comment(1 << 20)).fails("denied");
    client.call("set_comment", comment((1 << 20) + 1)).fails("too_large").saying("1048576");

    let edit = json!({"kind": "rename_data", "address": "a", "new_name": "b"});
    let batch = |edits| json!({"program": "p", "edits": vec![&edit; edits]});
    client.call("apply_edits", batch(1000)).fails("denied");
    client.call("apply_edits", batch(1001)).fails("too_large").saying("at most 1000");

    // The message, its `params` and their `_meta` are three levels.
    let nested = |levels: usize| {
        let value = (3..levels).fold(json!(0), |inner, _| json!([inner]));
        client.request("tools/call", json!({"name": "list_uploads", "_meta": {"x": value}}))
    };
    nested(32).ok();
    nested(33).fails("invalid_arguments").saying("more than 32 deep");
}

#[test]
fn a_line_has_up_to_sixteen_mebibytes_or_twice_an_upload() {
    for (upload, most) in [(4 << 20, 16 << 20), (9 << 20, 18 << 20)] {
        let world = World::without_ghidra().capped().env("MAX_UPLOAD_BYTES", upload.to_string());
        let client = world.serve(&[]);
        let ping = r#"{"jsonrpc":"2.0","id":"x","method":"ping"}"#;
        let line = |bytes: usize| ping.to_owned() + &" ".repeat(bytes - ping.len() - "\n".len());
        client.send_line(line(most + 1));
        assert!(client.response(Value::Null).0.to_string().contains(&format!("over {most} bytes")));
        client.send_line(line(most));
        assert_eq!(client.response("x").0["result"], json!({}));
    }
}

/// What becomes of a call that goes as far as the question.
fn asked(world: &World, tool: &str, args: &[&str]) -> Output {
    world.run(&[&["call", "--unattended", tool], args].concat())
}

#[test]
fn a_call_imports_up_to_a_thousand_files() {
    let world = World::without_ghidra().capped();
    (0..1000).for_each(|n| _ = world.write(&format!("home/many/{n}"), "x"));
    let import = || asked(&world, "analyze_binaries", &["paths=~/many", "recursive=true"]);
    assert_ends(&import(), 1, "approval_required");
    world.write("home/many/one-more", "x");
    assert_ends(&import(), 1, "at most 1000 files");
}

#[test]
fn a_folder_has_up_to_twenty_thousand_entries() {
    let world = World::without_ghidra().capped();
    let file = world.write("home/many/file", "x");
    let add = |n: u32| fs::create_dir(file.with_file_name(n.to_string())).unwrap();
    (1..20_000).for_each(add);
    let import = || asked(&world, "analyze_binaries", &["paths=~/many", "recursive=true"]);
    assert_ends(&import(), 1, "approval_required");
    add(0);
    assert_ends(&import(), 1, "over 20000 entries");
}

#[test]
fn a_script_has_up_to_a_mebibyte() {
    let world = World::without_ghidra().capped();
    let run = |bytes: usize| {
        world.write("home/ghidra_scripts/Long.java", " ".repeat(bytes));
        asked(&world, "run_ghidra_script", &["program=p", "script_name=Long"])
    };
    assert_ends(&run(1 << 20), 1, "approval_required");
    assert_ends(&run((1 << 20) + 1), 1, "too_large");
}

#[test]
fn ten_questions_can_be_open() {
    let world = world_with("[[ask]]\ntool = 'upload_binary'").capped();
    let client = world.serve(&["--unattended"]);
    for n in 0..10 {
        upload(&client, &n.to_string()).fails("approval_required");
    }
    upload(&client, "0").fails("approval_required");
    upload(&client, "10").fails("rate_limited").saying("still unanswered");
}

#[test]
fn a_path_has_up_to_4096_bytes_and_forty_links() {
    let world = World::without_ghidra().capped();
    let import = |path: &str| asked(&world, "analyze_binary", &[&format!("binary_path={path}")]);
    let of_length = |bytes: usize| format!("/{}", "a/".repeat(bytes).split_at(bytes - 2).0) + "b";
    assert_ends(&import(&of_length(4096)), 1, "not_found");
    assert_ends(&import(&of_length(4097)), 1, "too long");

    world.write("home/0", "x");
    (1..=41).for_each(|n| {
        std::os::unix::fs::symlink((n - 1).to_string(), world.home.join(n.to_string())).unwrap()
    });
    assert_ends(&import("~/40"), 1, "approval_required");
    assert_ends(&import("~/41"), 1, "loop");
}

#[test]
fn an_import_has_up_to_four_gibibytes() {
    let world = World::without_ghidra().capped();
    let file = fs::File::create(world.home.join("sparse")).unwrap();
    let import = || asked(&world, "analyze_binary", &["binary_path=~/sparse"]);
    file.set_len((4 << 30) + 1).unwrap();
    assert_ends(&import(), 1, "too_large");
    // It is hashed as a stream, within a memory far smaller than itself.
    file.set_len(4 << 30).unwrap();
    assert_ends(&import(), 1, "approval_required");
}

#[test]
fn a_call_has_up_to_100_000_words_that_could_be_paths() {
    let world = World::without_ghidra().capped();
    world.write("home/ghidra_scripts/A.java", "");
    let client = world.serve(&["--unattended"]);
    let run = |words: usize| {
        // The whole string counts too.
        let text = Vec::from_iter((1..words).map(|n| n.to_string())).join(" ");
        client.call(
            "run_ghidra_script",
            json!({"program": "p", "script_name": "A.java", "script_args": [text]}),
        )
    };
    run(100_000).fails("approval_required");
    run(100_001).fails("too_large");
}

#[test]
fn a_declaration_has_up_to_256_kibibytes() {
    let world = World::without_ghidra().capped();
    world.write("home/ghidra_scripts/A.java", "");
    let start = |bytes: usize| {
        let head = "version = 1\nname = 'a'\ndescription = 'd'\nscript = 'A.java'\n";
        world.write(
            "home/ghidra_scripts/a.tool.toml",
            head.to_owned() + &"#".repeat(bytes - head.len()),
        );
        world.run(&["call", "list_uploads"])
    };
    assert_ends(&start(256 << 10), 0, "uploads");
    assert_ends(&start((256 << 10) + 1), 2, "over 262144 bytes");
}

#[test]
fn an_upload_has_up_to_four_mebibytes_and_200_characters_of_name() {
    let world = World::without_ghidra().capped();
    let client = world.serve(&[]);
    let send = |bytes: usize| {
        let content = BASE64_STANDARD.encode(vec![0; bytes]);
        client.call("upload_binary", json!({"filename": "a", "content_base64": content}))
    };
    send((4 << 20) + 1).fails("bad_argument").saying("MAX_UPLOAD_BYTES");
    assert_eq!(send(4 << 20).ok()["size"], 4 << 20);
    upload(&client, &"é".repeat(200)).ok();
    upload(&client, &"é".repeat(201)).fails("bad_argument").saying("over 200 characters");
}

#[test]
fn a_hooks_input_has_up_to_64_mebibytes() {
    let world = World::without_ghidra().capped();
    let event = r#"{"tool_name":"Read","tool_input":{"file_path":".env"}}"#;
    let hook = |bytes: usize| {
        let input = event.to_owned() + &" ".repeat(bytes - event.len());
        run_with_input(world.command(&["hook", "--client", "claude-code"]), &input)
    };
    assert_ends(&hook(64 << 20), 0, "\"deny\"");
    assert_ends(&hook((64 << 20) + 1), 2, "over 67108864 bytes");
}

#[test]
fn a_hook_waits_for_its_input_until_its_timeout() {
    let world = World::without_ghidra().capped();
    let [mut late, mut never] = [&[][..], &["--timeout", "0"]].map(|flags| {
        let mut hook = world.command(&[&["hook", "--client", "claude-code"], flags].concat());
        hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    });
    let event = br#"{"tool_name":"Read","tool_input":{"file_path":".env"}}"#;
    let (mut input, (start, rest)) = (late.stdin.take().unwrap(), event.split_at(1));
    input.write_all(start).unwrap();
    eventually("it waits for the rest", || rustix::io::ioctl_fionread(&input).unwrap() == 0);

    // The other has waited for as long, so it is the flag that ends this one.
    let _held_open = never.stdin.take();
    assert_ends(&never.wait_with_output().unwrap(), 2, "could not judge it in time");
    input.write_all(rest).unwrap();
    drop(input);
    assert_ends(&late.wait_with_output().unwrap(), 0, "\"deny\"");
    assert_ends(&world.run(&["hook", "-h"]), 0, "[default: 20]");
}

#[test]
fn content_is_told_from_the_first_mebibyte() {
    let world = World::without_ghidra().capped();
    let key = format!("AKIA{}", "Q".repeat(16));
    let import_with_key_ending_at = |bytes: usize| {
        world.write("home/notes", "\n".repeat(bytes - key.len()) + &key);
        asked(&world, "analyze_binary", &["binary_path=~/notes"])
    };
    assert_ends(&import_with_key_ending_at(1 << 20), 1, "denied by rule");
    assert_ends(&import_with_key_ending_at((1 << 20) + 1), 1, "approval_required");
}

#[test]
fn a_hard_link_is_looked_for_among_2000_entries() {
    let world = world_with("[[deny]]\nname = 'vault'\npath = '~/vault'").capped();
    (0..2001).for_each(|n| _ = world.write(&format!("home/vault/{n}"), "x"));
    let entries = Vec::from_iter(world.home.join("vault").read_dir().unwrap().flatten());
    let import = |nth: usize| {
        fs::hard_link(entries[nth - 1].path(), world.home.join(nth.to_string())).unwrap();
        asked(&world, "analyze_binary", &[&format!("binary_path=~/{nth}")])
    };
    assert_ends(&import(2000), 1, "denied by rule `vault`");
    assert_ends(&import(2001), 1, "approval_required");
}

#[test]
fn the_log_holds_strings_of_up_to_4096_bytes() {
    let world = World::without_ghidra().capped();
    let client = world.serve(&["--policy", "read-only"]);
    for bytes in [4096, 4097] {
        let args = json!({"program": "p", "address": "a", "comment": "c".repeat(bytes)});
        client.call("set_comment", args).fails("denied");
    }
    let logged = events(&world, "decision");
    assert_eq!(logged[0]["args"]["comment"], "c".repeat(4096));
    assert_eq!(logged[1]["args"]["comment"]["bytes"], 4097);
}

#[test]
fn a_dialog_shows_up_to_20_000_characters_of_a_question() {
    let world = world_with("[[ask]]\ntool = 'set_comment'").capped();
    let (shown, dialogs) = std::sync::mpsc::channel();
    let client = serve_asking(&world, Era::Legacy, move |question| {
        shown.send(question["message"].as_str().unwrap().to_owned()).unwrap();
        decision("deny")
    });
    let text = |chars: usize| {
        client.call(
            "set_comment",
            json!({"program": "p", "address": "a", "comment": "é".repeat(chars)}),
        );
        let message = dialogs.try_recv().unwrap();
        message
            .split_once("\nghidra-guard, question ")
            .unwrap()
            .1
            .split_once('\n')
            .unwrap()
            .1
            .to_owned()
    };
    let room = 20_000 - (text(1).chars().count() - 1);
    let whole = text(room);
    assert!(whole.chars().count() == 20_000 && !whole.contains("ONLY THE START"));
    assert!(text(room + 1).starts_with("THIS IS ONLY THE START"));
}
