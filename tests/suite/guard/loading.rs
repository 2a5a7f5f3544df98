//! Policies that cannot be loaded, rules that cannot decide, and files as people save them.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;

/// What `policy check` says to each policy, which must be with `status`.
fn checked(policies: impl IntoIterator<Item = String>, status: i32) -> String {
    let world = World::without_ghidra();
    let reports = policies.into_iter().map(|policy| {
        world.write("ws/p.toml", &policy);
        let output = world.run(&["policy", "check", "p.toml"]);
        assert_eq!(output.status.code(), Some(status), "{policy}\n{}", stderr(&output));
        assert!(!output.stderr.is_empty(), "nothing is said about: {policy}");
        stderr(&output).trim_end().replace(world.root.to_str().unwrap(), "") + "\n\n"
    });
    reports.collect()
}

#[test]
fn a_load_error_shows_the_place_and_the_way_out() {
    let files = [
        "",
        "version = 2\nfuture = true",
        "version = 1",
        "version = 1\ndefault = “deny”",
        "version = 1\ndefault = 'block'",
        "version = 1\nextends = 'defualt'",
        "version = 1\nextends = 'p.toml'",
    ];
    let rules = [
        "[[denny]]\ntool = 'reanalyze'",
        "[[deny]]\npaths = '~/a'",
        "[[deny]]\neffect = ['edit', 'write']",
        "[[deny]]\ncontent = true",
        "[[deny]]\npath = '@secret'",
        "[[deny]]\npath = '$HOME/a'",
        "[[deny]]\npath = '!public'",
        "[[deny]]\npath = '~/a '",
        "[[deny]]\npath = '{~/a,~/b}'",
        "[[deny]]\npath = './a[b'",
        "[[deny]]\ntool = 'read_bytes'\nargs.sise = 1",
        "[[deny]]\nargs.size = { min = 2, max = 1 }",
        "[[deny]]\nargs.query = { regex = '(?=a)' }",
        "[[deny]]\nscript = 'sha256:abc'",
        "[[deny]]\nname = 'a'\n[[ask]]\nname = 'a'",
        "[paths]\nsecrets = ['nothing']",
        "[paths]\na = '@b'\nb = '@a'",
        "[[limit]]\nrate = '10 a minute'",
        "[approval]\nwait = 25",
        "[output]\nredact = 'true'",
        "[sandbox]\nwrite = './out/*'",
        "[sandbox]\nread = '~'",
        "[upstream]\nrelay = 'root'",
        "[[test]]\ntool = 'delete_program'\nargs.program = 'a'\nexpect = 'allow'",
    ];
    let policies = files.map(str::to_owned).into_iter().chain(rules.map(extending_default));
    insta::assert_snapshot!(checked(policies, 1));
}

#[test]
fn a_rule_that_can_never_decide_is_warned_of() {
    let rules = [
        "[[allow]]\nname = 'mine'\nscript = 'Mine.java'",
        "[[ask]]\nname = 'mine'\neffect = 'delete'\nwho = 'ana'",
        "[[deny]]\nname = 'mine'\ntool = 'delete_porgram'",
        "[[deny]]\nname = 'mine'\ntool = 'list_strings'\neffect = 'edit'",
        "[[deny]]\nname = 'mine'\ntool = 'list_strings'\ncontent = 'other'",
        "[[deny]]\nname = 'mine'\nargs.direction = 'callers'",
        "[[deny]]\nname = 'mine'\nprogram = []",
        "[[deny]]\nname = 'mine'\nprogram = 'a'\nexcept = {}",
    ];
    insta::assert_snapshot!(checked(rules.map(extending_default), 0));
}

#[test]
fn conditions_that_no_act_meets_are_warned_of_and_their_neighbours_are_not() {
    let world = World::without_ghidra();
    let check = |rule: &str| {
        let sets = "[paths]\nnone = []\nhomes = '/srv/{who}'\nall = '@homes'";
        world.write("ws/p.toml", format!("version = 1\ndefault = 'deny'\n{rule}\n{sets}"));
        world.run(&["policy", "check", "p.toml"])
    };
    let (only_deny, alone) = ("only deny rules see those", "no act of its tools has");
    for (rule, saying) in [
        ("[[allow]]\nscript = 'A.java'\npath = './out'", only_deny),
        ("[[ask]]\neffect = 'script'\npath = './out'", only_deny),
        ("[[ask]]\neffect = 'read'\npath = '/srv'", only_deny),
        ("[[limit]]\nrate = '1/s'\ntool = 'read_bytes'\npath = '/srv'", only_deny),
        ("[[deny]]\ntool = 'list_uploads'\nprogram = 'a'", alone),
        ("[[deny]]\nscript = 'A.java'\ncontent = 'other'", alone),
        ("[[deny]]\neffect = 'delete'\ncontent = 'other'", alone),
        ("[[deny]]\nargs.binary_path = 'a'\nargs.new_name = 'b'", alone),
        ("[[deny]]\nargs.force = 'yes'", "is one of true, false"),
        ("[[deny]]\nargs.max_paths = { max = 0 }", "no such number"),
        ("[[deny]]\nargs.limit = { max = 0 }", "no such number"),
        ("[[deny]]\nwho = 'ana'\nexcept.who = 'a*'", "holds wherever"),
        ("[[deny]]\nserver = 'other'\npath = '@none'", "an empty list"),
        ("[[allow]]\npath = '/srv/{who}/*'", "`{who}`, which is not filled in"),
        ("[[deny]]\npath = '/srv'\nexcept.path = '@all'", "`{who}`"),
        ("[[allow]]\nprogram = '{who}-*'", "`{who}`"),
        ("[[deny]]\npath = '/home/$USER/keys'", "`$USER`"),
    ] {
        let checked = check(rule);
        assert_ends(&checked, 0, saying);
        assert!(stdout(&checked).contains("warnings: 1)"), "{rule}");
    }
    for rule in [
        "[[deny]]\nscript = 'A.java'\npath = './out'",
        "[[deny]]\neffect = 'read'\npath = '/srv'",
        "[[ask]]\neffect = 'delete'\npath = './out'",
        "[[ask]]\nscript = 'A.java'\neffect = 'edit'\nprogram = 'a'",
        "[[ask]]\nserver = 'other'\nscript = 'A.java'\npath = './out'",
        "[[allow]]\nprogram = 'a'\npath = '/srv'\ncontent = 'executable'",
        "[[deny]]\nargs.force = true\nargs.binary_path = 'a'",
        "[[deny]]\nargs.max_paths = { max = 1 }",
        "[[deny]]\nwho = 'a*'\nexcept.who = 'ana'",
        "[[deny]]\npath = ['/srv/{a,b}', '/srv/[{]who[}]', '/c/$MFT', '@none']",
        "[[deny]]\nprogram = '\\{who\\}'",
    ] {
        assert_ends(&check(rule), 0, "warnings: 0)");
    }

    // A tool of the user's can give a script a file.
    world.write("home/ghidra_scripts/A.java", "");
    let param = "[[param]]\nname = 'to'\ntype = 'output_file'\ndescription = 'd'";
    let tool = format!("version = 1\nname = 'a'\ndescription = 'd'\nscript = 'A.java'\n{param}");
    world.write("home/ghidra_scripts/a.tool.toml", tool);
    assert_ends(&check("[[allow]]\nscript = 'A.java'\npath = './out'"), 0, "warnings: 0)");
}

#[test]
fn a_bad_policy_stops_the_start() {
    let world = World::without_ghidra();
    world.write("ws/empty.toml", "");
    world.write("ws/latin1.toml", b"# caf\xe9");
    for (policy, saying) in [
        ("strcit", "did you mean `strict`?"),
        ("missing.toml", "cannot read the policy"),
        ("empty.toml", "`version` is missing"),
        ("latin1.toml", "save it as UTF-8"),
        ("../home", "not a regular file"),
    ] {
        assert_ends(&world.run(&["serve", "--policy", policy]), 2, saying);
        assert_ends(&world.run(&["call", "list_uploads", "--policy", policy]), 2, saying);
    }
}

#[test]
fn a_workspace_can_neither_loosen_nor_have_a_secret_quoted() {
    let world = World::without_ghidra();
    let file = world.workspace.join("ghidra-guard.policy.toml");
    for key in ["mode = 'observe'", "extends = 'observe'", "sandbox.write = '/srv'"] {
        fs::write(&file, format!("version = 1\n{key}")).unwrap();
        assert_ends(&world.run(&["serve"]), 2, "a workspace's policy cannot have");
    }

    fs::remove_file(&file).unwrap();
    symlink(world.write("home/.env", "KEY=made up"), &file).unwrap();
    let refused = world.run(&["serve"]);
    assert_ends(&refused, 2, "leads out of the workspace");
    assert!(!stderr(&refused).contains("made up"));

    fs::remove_file(&file).unwrap();
    symlink(world.write("ws/config/guard.toml", "version = 1"), &file).unwrap();
    assert_ends(&world.run(&["policy", "check"]), 0, "ghidra-guard.policy.toml");
}

#[test]
fn a_policy_means_the_same_however_it_was_saved() {
    let clean = extending_default("[[deny]]\nname = 'mine'\npath = ['~/café']");
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        clean.clone(),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \t\n").trim_end().to_owned(),
        clean.replace("['~/café']", "'~/café'"),
        clean.replace("[[deny]]", "[deny]"),
        clean.replace("café", "café/"),
        clean.replace("~/café", "~\\cafe\u{301}\\"),
    ];
    let world = World::without_ghidra();
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        let file = world.write(POLICY, bytes);
        let explained = world.run(&["policy", "explain", "analyze_binary", "binary_path=~/café/a"]);
        assert_ends(&explained, 0, &format!("verdict: deny by rule `mine` ({}:3)", file.display()));
    }
}

#[test]
fn every_kind_of_file_is_read_as_it_was_saved_or_the_slip_is_named() {
    let tool = "name = 'a'\ndescription = 'd'\nscript = 'A.java'";
    let cases = "default = 'allow'\n[[test]]\ntool = 'list_uploads'\nexpect = 'allow'";
    for (file, rest, command, status) in [
        ("ws/a.toml", "default = 'allow'", "policy check a.toml", 1),
        ("ws/a.toml", cases, "policy test a.toml", 1),
        ("ws/a.toml", "as = 'me'", "call list_uploads --config a.toml", 2),
        ("ws/a.toml", "name = 'a'", "proxy --profile a.toml -- true", 2),
        ("home/ghidra_scripts/A.TOOL.TOML", tool, "call list_uploads", 2),
    ] {
        let world = World::without_ghidra();
        world.write("home/ghidra_scripts/A.java", "");
        let run = |content: &[u8]| {
            world.write(file, content);
            world.run(&Vec::from_iter(command.split(' ')))
        };
        let clean = format!("version = 1\n{rest}\n");
        assert_ends(&run(format!("\u{feff}{clean}").replace('\n', "\r").as_bytes()), 0, "");
        for (content, saying) in [
            (format!("```toml\n{clean}```\n").into_bytes(), "Markdown"),
            (clean.replacen("= ", "=\u{a0}", 1).into_bytes(), "U+00A0"),
            (clean.replace('\'', "’").into_bytes(), "straight quotes"),
            ([b"\r\n# caf\xe9\r\n", clean.as_bytes()].concat(), "not UTF-8 in line 2"),
        ] {
            assert_ends(&run(&content), status, saying);
        }
    }
}
