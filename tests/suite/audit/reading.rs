//! `audit show` and `audit report`.

use jiff::civil::Weekday;

use super::*;

/// The same work last Tuesday at noon, and again on the day before by `eve` and `trent`.
fn two_days() -> World {
    let today = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date();
    let tuesday = today.nth_weekday(-1, Weekday::Tuesday).unwrap();
    let on = |day: jiff::civil::Date, record: &Value| {
        let mut record = record.clone();
        record["time"] = format!("{day}T12:00:00.000000Z").into();
        record
    };
    let by_others = |record: &Value| {
        let mut record: Value =
            (record.to_string().replace("alice", "eve").replace("mallory", "trent"))
                .replace("\"bob\"", "\"carol\"")
                .parse()
                .unwrap();
        for key in ["call", "grant"] {
            if let Some(Value::String(id)) = record.get_mut(key) {
                id.push('0');
            }
        }
        on(tuesday.yesterday().unwrap(), &record)
    };
    let monday = a_days_work().iter().map(by_others);
    world_with_lines(&chained(&Vec::from_iter(
        monday.chain(a_days_work().iter().map(|r| on(tuesday, r))),
    )))
}

#[test]
fn one_command_says_what_was_touched_and_refused_last_tuesday_and_who_approved() {
    let report = output(&two_days(), &["audit", "report", "--on", "last tuesday"]);
    let varying = [
        (r"\d{4}-\d\d-\d\d", "DAY"),
        (r"[^\s(]*/(ws|home|policy)\b", "…/$1"),
        (r"\d+:[0-9a-f]{64}", "HEAD"),
        (r"(?s)\nOther events.*", ""),
    ];
    let report = varying.iter().fold(report, |text, (pattern, fixed)| {
        regex::Regex::new(pattern).unwrap().replace_all(&text, *fixed).into_owned()
    });
    insta::assert_snapshot!(report);
}

#[test]
fn a_report_comes_as_json_and_as_one_page() {
    let world = after_a_days_work();
    let report: Value = output(&world, &["audit", "report", "--json"]).parse().unwrap();
    let alice = &report["callers"]["alice"];
    let counts = json!({"allowed": 3, "approved": 1, "refused": 0, "postponed": 1, "unsettled": 0});
    assert_eq!((&alice["calls"], &alice["approvers"]["bob"]["count"]), (&counts, &json!(1)));

    let page = output(&world, &["audit", "report", "--html"]);
    assert_has(&page, &["Timeline", "approved by bob", "default-src 'none'", "&#60;script&#62;"]);
    for active in ["<script", "src=", "href=", "url(", "@import"] {
        assert!(!page.contains(active), "{active}");
    }
}

#[test]
fn a_script_that_ran_without_an_approval_in_the_log_stands_out() {
    let mut records = a_days_work().to_vec();
    records.retain(|record| record["event"] != "approval");
    let report = output(&world_with_lines(&chained(&records)), &["audit", "report"]);
    assert_has(&report, &["approved by NO ONE IN THE LOG", "never answered"]);
}

#[test]
fn filters_choose_whole_calls() {
    let world = two_days();
    let decided = |filter: &[&str]| {
        let records = json_lines(&world, &[&["audit", "show", "--json"], filter].concat());
        let of = |event| records.iter().filter(move |record| record["event"] == event);
        assert!(of("decision").map(|r| &r["call"]).eq(of("outcome").map(|r| &r["call"])));
        let named = of("decision").map(|r| format!("{} {}", r["who"], r["tool"]).replace('"', ""));
        named.collect::<Vec<_>>().join(", ")
    };
    for (filter, calls) in [
        (
            &["--who", "mallory", "--verdict", "deny"][..],
            "mallory import-file, mallory delete-structure",
        ),
        (&["--tool", "get-*"], "eve get-decompilation, alice get-decompilation"),
        (&["--tool", "get-*", "--since", "last tuesday"], "alice get-decompilation"),
        (&["--tool", "get-*", "--until", "last tuesday 11:59"], "eve get-decompilation"),
        (
            &["--program", "router", "--verdict", "allow,deny", "--who", "t*"],
            "trent delete-structure",
        ),
        (
            &["--who", "eve", "--who", "alice", "--tool", "set-comment"],
            "eve set-comment, alice set-comment",
        ),
        (&["--since", "1m"], ""),
        (&["--program", "rout"], ""),
    ] {
        assert_eq!(decided(filter), calls, "{filter:?}");
    }
    let answers = output(&world, &["audit", "show", "--who", "bob"]);
    assert_eq!(answers.lines().count(), 2);
    assert_has(
        &answers,
        &["alice run-script allowed once by bob", "mallory run-script denied by bob"],
    );
}

#[test]
fn an_argument_cannot_pass_for_a_field_of_the_record() {
    let server = Scripted::offering(World::without_ghidra(), &[tool("run", json!({}))]);
    let posing = json!({"a": 1, "who": "alice", "tool": "x", "verdict": "allow", "program": "app"});
    server.proxy(DEFAULT, &["--unattended"]).call("run", posing).fails("approval_required");
    let shown = |flag, value| output(&server.world, &["audit", "show", flag, value]);
    for (flag, value) in
        [("--who", "alice"), ("--tool", "x"), ("--verdict", "allow"), ("--program", "app")]
    {
        assert_eq!(shown(flag, value), "", "{flag}");
    }
    assert_has(&shown("--verdict", "ask"), &["local run"]);
}

#[test]
fn a_filter_that_makes_no_sense_is_refused() {
    let world = after_a_days_work();
    for (filter, saying) in [
        (&["--since", "soon"][..], "`last tuesday`"),
        (&["--since", "today", "--until", "3 days ago"], "must be earlier"),
        (&["--verdict", "denied"], "`allow`, `ask` or `deny`"),
        (&["--on", "2h"], "write a day"),
    ] {
        assert_ends(&world.run(&[&["audit", "show"], filter].concat()), 2, saying);
    }
}

#[test]
fn show_tells_the_story_and_text_stays_text() {
    let world = after_a_days_work();
    let shown = output(&world, &["audit", "show"]);
    assert_has(
        &shown,
        &[
            "connected alice (stdio, guard process ",
            "deny      mallory import-file path=~/.ssh/key [secret-paths]",
            "code=print(1) [scripts] approved by bob",
            "failed    mallory run-script denied",
            r"\u{202e}",
        ],
    );
    assert_eq!(shown.matches("  policy ").count(), 1);
    for command in [
        &["show"][..],
        &["show", "--json"],
        &["report"],
        &["report", "--json"],
        &["report", "--html"],
    ] {
        assert_inert(&output(&world, &[&["audit"], command].concat()));
    }
}

#[test]
fn follow_prints_what_is_added_even_to_a_log_that_is_not_there_yet() {
    let world = World::without_ghidra();
    let following =
        Running::start(world.command(&["audit", "show", "--follow", "--verdict", "deny"]));
    for program in ["first", "second"] {
        world.run(&["call", "list_uploads"]);
        world.run(&["call", "delete_program", &format!("program={program}")]);
        assert_has(&following.line_with("local"), &["deny", program]);
    }
}
