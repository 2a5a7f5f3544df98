//! Inner calls are judged, asked about and logged as outer ones are.

use std::sync::{Arc, mpsc};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{UPLOAD, result, run};
use crate::guard::{POLICY, events, world_with};
use crate::support::{Client, Era, World, stdout};
use crate::tools::lab::{assert_has, column, fields, rows, text};

const ASK_B: &str = "[[ask]]\nname = 'b'\nargs.filename = 'b'\n";

#[test]
fn each_inner_call_is_logged_under_the_code() {
    let world = world_with("");
    let code = format!(
        "{UPLOAD}print(upload('a')['size'])\n#{}\nlen(list_uploads()['uploads'])",
        "-".repeat(5000)
    );
    let done = run(&world.serve(&[]), &code).ok();
    assert_eq!(done, json!({"result": 1, "stdout": "3\n", "calls": 2}));

    let decisions = json!(events(&world, "decision"));
    let id = &decisions[0]["call"];
    assert_eq!(column(&decisions, "tool"), json!(["run_code", "upload_binary", "list_uploads"]));
    assert_eq!(column(&decisions, "parent"), json!([null, id, id]));
    assert_eq!(decisions[0]["args"]["code"], code);
    assert_eq!(column(&decisions[0]["acts"], "effect"), json!(["compute"]));
    assert_eq!(events(&world, "outcome").len(), 3);
}

#[test]
fn a_refusal_is_an_exception_and_keeps_its_kind_if_it_is_not_caught() {
    let world = world_with("");
    let client = world.serve(&[]);
    let code = "try: delete_upload(filename='a')\nexcept ToolError as e: print(e.kind, e.message)";
    assert_has(text(&run(&client, code).ok()["stdout"]), "denied denied by rule `deletes`");
    run(&client, "print('so far')\ndelete_upload(filename='a')")
        .fails("denied")
        .saying("rule `deletes`")
        .saying("line 2: delete_upload")
        .saying("It printed:\nso far");
    run(&client, "raise ToolError('denied: by the operator')").fails("bad_argument");
    run(&client, "list_upload()").fails("bad_argument").saying("did you mean `list_uploads`?");
    run(&client, "delete_upload('a', filename='b')")
        .fails("invalid_arguments")
        .saying("by its name");
    assert_eq!(result(&client, "upload_binary('a', 'AAEC')['size']"), 3);
}

#[test]
fn code_cannot_run_code() {
    let world = world_with("");
    let client = world.serve(&[]);
    for code in ["run_code(code='1')", "call_tool('run_code', code='1')"] {
        run(&client, code).fails("bad_argument").saying("cannot run more code");
    }
    assert_eq!(result(&client, "len(describe_tools(names='undo')['tools'])"), 1);
}

#[test]
fn each_shipped_policy_and_an_older_one_says_whether_code_runs() {
    let world = World::without_ghidra();
    for policy in ["default", "read-only"] {
        assert_eq!(result(&world.serve(&["--policy", policy]), "1 + 1"), 2);
    }
    let strict = world.serve(&["--policy", "strict", "--unattended"]);
    run(&strict, "6 * 7").fails("approval_required");
    assert_has(&stdout(&world.run(&["approvals", "list"])), "  | 6 * 7");

    world.write(POLICY, "version = 1\ndefault = 'deny'\n[[allow]]\nname = 'a'\neffect = 'read'\n");
    run(&world.serve(&[]), "1 + 1").fails("denied").saying("add `compute` to the `effect`");
}

#[test]
fn a_question_shows_the_code_and_its_answer_repeats_nothing() {
    for era in [Era::Legacy, Era::Stateless] {
        let world = world_with(ASK_B);
        let (shown, questions) = mpsc::channel();
        let approver = move |question: &Value| {
            shown.send(text(&question["message"]).to_owned()).unwrap();
            Some(json!({"action": "accept", "content": {"decision": "once"}}))
        };
        let client = Client::start(world.command(&["serve"]), era, Some(Arc::new(approver)));
        let code = format!("{UPLOAD}upload('a')\nupload('b')['size']");
        assert_eq!(result(&client, &code), 3, "{era:?}");

        let [question] = &questions.try_iter().collect::<Vec<_>>()[..] else { panic!() };
        assert_has(question, "`upload_binary` from its code");
        assert_has(question, "  | upload('a')\n  | upload('b')['size']");
        let uploads_a = |decision: &&Value| decision["args"]["filename"] == "a";
        assert_eq!(events(&world, "decision").iter().filter(uploads_a).count(), 1);
    }
}

#[test]
fn waiting_for_an_answer_uses_none_of_the_codes_time() {
    // The wait is longer than all the time that the code and its process have.
    let world =
        world_with(&format!("{ASK_B}[approval]\nwait = '4s'")).env("GHIDRA_GUARD_CODE_S", "1");
    let code = format!("{UPLOAD}try: upload('b')\nexcept ToolError as e: kind = e.kind\nkind");
    assert_eq!(result(&world.serve(&[]), &code), "approval_required");
}

#[test]
fn inner_results_are_redacted_but_neither_cut_nor_compacted() {
    let world = world_with("[output]\nredact = true\nmax_chars = 1500");
    let client = world.serve(&["--compact"]);
    let code = format!(
        "{UPLOAD}for n in range(40): upload(f'file-{{n}}')\nupload('AKIA' + 'Q2W3E4R5T6Y7U8I9')\n\
         names = [row['filename'] for row in list_uploads()['uploads']]\n\
         {{'count': len(names), 'leaks': any('Q2W3' in name for name in names), 'none': None}}"
    );
    let done = run(&client, &code).ok();
    assert_eq!(done["result"], json!({"count": 41, "leaks": false, "none": null}));
    assert_has(text(&done["warnings"][0]["message"]), "in a call of `upload_binary`");
    let cut = run(&client, "list(range(9999))").ok();
    assert!(rows(&cut["result"]).len() < 500 && cut["warnings"][0]["code"] == "truncated");
}

#[test]
fn the_log_is_shown_with_inner_calls_folded() {
    let world = world_with("");
    let code = format!("{UPLOAD}for n in range(3): upload(str(n))\ndelete_upload(filename='0')");
    run(&world.serve(&[]), &code).fails("denied");

    let shown = stdout(&world.run(&["audit", "show"]));
    assert_has(&shown, ": 3 upload_binary\n");
    assert_has(&shown, "↳ local delete_upload filename=0 [deletes]");
    assert!(!shown.contains("filename=1"), "{shown}");
    let unfolded = stdout(&world.run(&["audit", "show", "--unfold"]));
    assert_has(&unfolded, "  | for n in range(3): upload(str(n))\n");
    assert_has(&unfolded, "↳ local upload_binary filename=1");
    assert_has(&stdout(&world.run(&["audit", "show", "--tool", "upload_binary"])), "filename=1");

    let report = stdout(&world.run(&["audit", "report"]));
    assert_has(&report, "5 calls (4 allowed, 0 approved, 1 refused)");
    assert_has(&report, "Code run");
    assert_has(&report, "called 1 delete_upload, 3 upload_binary");
}

/// It has a rule of each kind, so that the order and the number of calls matter.
const EVERY_KIND_OF_RULE: &str = "
[[ask]]
name = 'b'
args.filename = 'b'
[[allow]]
name = 'deletes'
effect = 'delete'
[[deny]]
name = 'not-after-c'
tool = 'delete_upload'
after = { args.filename = 'c' }
[[limit]]
name = 'listings'
tool = 'list_uploads'
rate = '3/hour'
";

fn any_call() -> impl Strategy<Value = (&'static str, Value)> {
    let name = || select(&["a", "b", "c", "id_rsa", ".env", "../x", "d e", ""][..]);
    let path = select(&["~/.ssh/id_rsa", ".env", "/nowhere/at/all"][..]);
    prop_oneof![
        4 => (name(), select(&["AAEC", "!", ""][..]), any::<bool>()).prop_map(|(name, content, overwrite)| {
            ("upload_binary", json!({"filename": name, "content_base64": content, "overwrite": overwrite}))
        }),
        2 => name().prop_map(|name| ("delete_upload", json!({"filename": name}))),
        2 => Just(("list_uploads", json!({}))),
        1 => path.prop_map(|path| ("analyze_binary", json!({"binary_path": path}))),
        1 => Just(("list_uploads", json!({"no_such": [1.5, null]}))),
    ]
}

#[test]
fn the_same_calls_get_the_same_verdicts_and_results_directly_and_from_code() {
    const CODE: &str = "results = []
for tool, args in json.loads(CALLS):
    try: results.append(call_tool(tool, **args))
    except ToolError as e: results.append(e.kind)
results";
    let (mut runner, mut kinds) = (TestRunner::deterministic(), std::collections::BTreeSet::new());
    for _ in 0..6 {
        let calls = prop::collection::vec(any_call(), 40).new_tree(&mut runner).unwrap().current();
        let [direct, coded] = [(); 2].map(|()| world_with(EVERY_KIND_OF_RULE));
        let client = direct.serve(&["--unattended"]);
        let answer = |(tool, args): &(&str, Value)| match client.call(tool, args.clone()) {
            done if done.is_ok() => done.ok(),
            failed => failed.0["result"]["_meta"]["ghidra-guard/error"]["kind"].clone(),
        };
        let results: Value = calls.iter().map(answer).collect();
        let code = format!("import json\nCALLS = {}\n{CODE}", json!(json!(calls).to_string()));
        let from_code = result(&coded.serve(&["--unattended"]), &code);
        assert_eq!(timeless(&results, &direct), timeless(&from_code, &coded));
        assert_eq!(timeless(&verdicts(&direct), &direct), timeless(&verdicts(&coded), &coded));
        kinds.extend(rows(&results).iter().map(|kind| kind.as_str().unwrap_or("ok").to_owned()));
    }
    for kind in ["ok", "denied", "approval_required", "rate_limited", "invalid_arguments"] {
        assert!(kinds.contains(kind), "no call ended as {kind}: {kinds:?}");
    }
}

fn verdicts(world: &World) -> Value {
    let decisions = events(world, "decision");
    let inner = decisions.iter().filter(|decision| decision["tool"] != "run_code");
    inner.map(|it| fields(it, ["who", "tool", "args", "verdict", "rule", "limit"])).collect()
}

/// Without what differs between two machines.
fn timeless(value: &Value, world: &World) -> String {
    let text = format!("{value:#}").replace(world.root.to_str().unwrap(), "");
    text.lines().filter(|line| !line.contains("\"modified")).collect::<Vec<_>>().join("\n")
}
