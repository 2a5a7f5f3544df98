//! `audit export`, and the OpenTelemetry sender.

use super::*;
use crate::guard::list_uploads;

fn exported(world: &World, format: &str, flags: &[&str]) -> String {
    output(world, &[&["audit", "export", "--format", format], flags].concat())
}

#[test]
fn every_format_resumes_where_it_stopped() {
    let lines = chained(a_days_work());
    let (earlier, world) = (world_with_lines(&lines[..9]), world_with_lines(&lines));
    for format in ["jsonl", "csv", "ecs", "ocsf"] {
        let whole = exported(&world, format, &[]);
        assert_eq!(whole.lines().count(), lines.len() + usize::from(format == "csv"));
        assert_eq!(
            exported(&earlier, format, &[]) + &exported(&world, format, &["--after", "9"]),
            whole
        );
        assert_inert(&whole);
    }
    assert_ends(&earlier.run(&["audit", "export", "--after", "10"]), 1, "ends at record 9");

    let last = lines.len().to_string();
    let following = Running::start(world.command(&["audit", "export", "--after", &last, "-f"]));
    output(&world, &["call", "list_uploads"]);
    assert_has(&following.line_with("seq"), &[&format!("\"seq\":{},", lines.len() + 1)]);
}

#[test]
fn no_cell_is_a_formula() {
    let csv = exported(&after_a_days_work(), "csv", &[]);
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    let cells = || rows.iter().flatten().flat_map(|cell| cell.split(';'));
    assert!(cells().any(|cell| cell.starts_with("'=cmd")) && cells().any(|c| c.starts_with("'@x")));
    assert!(!cells().any(|cell| cell.starts_with(['=', '+', '-', '@'])));
}

/// Both shapes were checked against the published schemas. Check again if they change.
#[test]
fn a_refusal_and_an_approval_keep_their_shapes() {
    let world = after_a_days_work();
    let home = regex::Regex::new(r#"/[^"]*/home/"#).unwrap();
    let shapes = ["ecs", "ocsf"].map(|format| {
        let first = |filter: [&str; 2]| {
            json_lines(&world, &[&["audit", "export", "--format", format], &filter[..]].concat())
                .remove(0)
        };
        let mut shapes = json!([first(["--verdict", "deny"]), first(["--who", "bob"])]);
        for shape in shapes.as_array_mut().unwrap() {
            let stored =
                shape.pointer_mut(if format == "ecs" { "/event/original" } else { "/raw_data" });
            let record: Value = stored.unwrap().take().as_str().unwrap().parse().unwrap();
            let mut text = shape.to_string();
            for key in ["time", "call", "grant", "policy", "hash"] {
                if let Some(value) = record[key].as_str() {
                    text = text.replace(value, &key.to_uppercase());
                }
            }
            let text = home.replace_all(&text, "ROOT/home/");
            *shape = text.replace(env!("CARGO_PKG_VERSION"), "RELEASE").parse().unwrap();
        }
        shapes
    });
    insta::assert_json_snapshot!(shapes, {"[][].time" => 0, "[][].*.sequence" => 0});
}

fn sent_numbers(request: &Value) -> Vec<u64> {
    let records = request["resourceLogs"][0]["scopeLogs"][0]["logRecords"].as_array().unwrap();
    let stored = |record: &Value| record["body"]["stringValue"].as_str().unwrap().parse::<Value>();
    records.iter().map(|record| stored(record).unwrap()["seq"].as_u64().unwrap()).collect()
}

#[test]
fn a_collector_gets_each_record_and_what_it_refused_again() {
    let collector = Listener::new();
    let world = after_a_days_work().env("GHIDRA_GUARD_OTLP_ENDPOINT", collector.url());
    let world = world.env("GHIDRA_GUARD_OTLP_HEADERS", "authorization=Basic%20made-up");
    let all = Vec::from_iter(1..=a_days_work().len() as u64);
    for (status, exit, saying) in [(503, 1, "it said 503"), (200, 0, "records sent: ")] {
        std::thread::scope(|scope| {
            let sending = scope.spawn(|| world.run(&["audit", "send"]));
            let (head, request) = collector.take(status);
            assert_has(&head, &["POST /v1/logs ", "authorization: Basic made-up"]);
            assert_eq!(sent_numbers(&request), all);
            assert_ends(&sending.join().unwrap(), exit, saying);
        });
    }
    assert_ends(&world.run(&["audit", "send"]), 0, "records sent: 0");
}

#[test]
fn a_collector_that_hangs_or_fails_holds_up_no_call() {
    let collector = Listener::new();
    // With records waiting, a server sends as soon as it starts.
    let world = after_a_days_work().env("GHIDRA_GUARD_OTLP_ENDPOINT", collector.url());
    let client = world.serve(&[]);
    list_uploads(&client).ok();
    let waiting = Vec::from_iter(1..=a_days_work().len() as u64);
    assert!(sent_numbers(&collector.take(500).1).starts_with(&waiting));
    client.wait_for_stderr("records wait for the OpenTelemetry collector: it said 500");
    list_uploads(&client).ok();
}

#[test]
fn a_collector_is_told_which_record_was_altered() {
    let (collector, mut lines) = (Listener::new(), chained(a_days_work()));
    lines[4] = lines[4].replace("\"time\":\"2", "\"time\":\"1");
    let world = world_with_lines(&lines).env("GHIDRA_GUARD_OTLP_ENDPOINT", collector.url());
    std::thread::scope(|scope| {
        let sending = scope.spawn(|| world.run(&["audit", "send"]));
        let request = collector.take(200).1;
        assert_eq!(sent_numbers(&request).len(), lines.len());
        assert_eq!(request.to_string().matches("ghidra_guard.fault").count(), 1);
        assert_ends(&sending.join().unwrap(), 1, "record 5 was changed");
    });
    output(&world, &["audit", "export", "--after", "5"]);
}

/// `audit send`, while `collect` plays the collector.
fn sent_while(world: &World, collect: impl FnOnce()) -> std::process::Output {
    std::thread::scope(|scope| {
        let sending = scope.spawn(|| world.run(&["audit", "send"]));
        collect();
        sending.join().unwrap()
    })
}

#[test]
fn a_record_that_a_collector_refuses_is_named_and_costs_no_other() {
    for status in [400, 413] {
        let collector = Listener::new();
        let world = after_a_days_work().env("GHIDRA_GUARD_OTLP_ENDPOINT", collector.url());
        let wanted = Vec::from_iter((1..=a_days_work().len() as u64).filter(|seq| *seq != 5));
        let (mut kept, mut seen) = (Vec::new(), Vec::new());
        let mut judge = |request: &Value| {
            assert!(!seen.contains(request), "a request came twice");
            seen.push(request.clone());
            let numbers = request["resourceLogs"].get(0).map_or(vec![], |_| sent_numbers(request));
            if numbers.contains(&5) {
                return ((status, r#"{"message": "too long"}"#.into()), false);
            }
            kept.extend(numbers);
            ((200, "{}".into()), kept.last() == wanted.last())
        };
        let output = sent_while(&world, || {
            let mut is_done = false;
            while !is_done {
                collector.answer(|request| {
                    let reply;
                    (reply, is_done) = judge(request);
                    reply
                });
            }
        });
        assert_eq!(kept, wanted);
        for saying in [&format!("1 of the records 5 to 5: {status}"), "too long", "rejected: 1"] {
            assert_ends(&output, 1, saying);
        }
        assert_ends(&world.run(&["audit", "send"]), 0, "records sent: 0");
    }
}

#[test]
fn no_record_is_given_up_for_an_address_that_refuses_everything() {
    let collector = Listener::new();
    let world = after_a_days_work().env("GHIDRA_GUARD_OTLP_ENDPOINT", collector.url());
    let refused = sent_while(&world, || _ = [400, 400].map(|status| collector.take(status)));
    assert_ends(&refused, 1, "refuses even an empty request");
    let taken = sent_while(&world, || _ = collector.take(200));
    assert_ends(&taken, 0, &format!("records sent: {}", a_days_work().len()));
}

#[test]
fn a_partial_success_is_reported_and_not_sent_again() {
    for (count, exit, saying) in [
        (json!("2"), 1, "rejected 2 of the records 1 to"),
        (json!(2), 1, "records rejected: 2"),
        (json!("0"), 0, "warns: too old"),
    ] {
        let collector = Listener::new();
        let world = after_a_days_work().env("GHIDRA_GUARD_OTLP_ENDPOINT", collector.url());
        let answer =
            json!({"partialSuccess": {"rejectedLogRecords": count, "errorMessage": "too old"}});
        let output = sent_while(&world, || _ = collector.answer(|_| (200, answer.to_string())));
        assert_ends(&output, exit, saying);
        assert_ends(&world.run(&["audit", "send"]), 0, "records sent: 0");
    }
}
