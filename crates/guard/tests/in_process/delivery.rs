//! What each kind of caller gets of a result, and what the policy sees of a model's arguments.

use std::sync::{Arc, LazyLock};

use ghidra_guard_core::approval::Nobody;
use ghidra_guard_core::call::{Call, Caller, Delivery, Transport, Work};
use ghidra_guard_core::catalog::{Empty, Spares, Tool};
use ghidra_guard_core::error::{CallError, ErrorKind};
use ghidra_guard_core::output::Finished;
use ghidra_guard_core::{ProgramArg, Read, Visit};
use schemars::JsonSchema;
use serde_json::{Value, json};

use crate::bench::Bench;

const WHOLE: Delivery = Delivery { most_bytes: None, is_compact: false };
const COMPACT: Delivery = Delivery { is_compact: true, ..WHOLE };

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct List {
    program: ProgramArg<Read>,
    function: Option<String>,
    #[schemars(extend("default" = 10, "x-empty" = Empty::NoLimit))]
    limit: i64,
    #[schemars(extend("default" = 0))]
    offset: i64,
    dry_run: bool,
}

/// What becomes of the backend's `result`.
async fn deliver(
    bench: &Bench,
    (delivery, spares): (Delivery, Spares),
    mut args: Value,
    result: Value,
) -> Result<Finished, CallError> {
    let mut tool = Tool::of::<List>();
    tool.returns = Some(Arc::new(LazyLock::new(Default::default)));
    tool.spares = spares;
    args["program"] = json!("fw");
    bench.fake.next(|_, _| Ok(result));
    let caller = Caller { delivery, ..Caller::new("agent", Transport::Stdio) };
    let visit = Visit { caller, asker: Arc::new(Nobody), work: Work::default() };
    let call = Call::new(serde_json::from_value(args).unwrap());
    bench.guard.call(&bench.backend, &Arc::new(tool), call, visit).await
}

async fn get(bench: &Bench, delivery: Delivery, args: Value, result: Value) -> Finished {
    let finished = deliver(bench, (delivery, Spares::Nothing), args, result).await.unwrap();
    assert_eq!(finished.text, finished.value.to_string());
    finished
}

fn page(total: usize, rows: &[Value]) -> Value {
    json!({"total": total, "returned": rows.len(), "truncated": false, "rows": rows})
}

#[tokio::test(start_paused = true)]
async fn a_page_says_where_the_next_starts_unless_it_is_the_last() {
    let (bench, rows) = (Bench::new(""), [json!({}), json!({})]);
    let pages = json!({"total": 9, "results": [page(6, &rows), page(5, &rows), page(9, &[])]});
    let got = get(&bench, WHOLE, json!({"offset": 3}), pages).await;
    let first = r#"{"total":6,"returned":2,"next_offset":5,"truncated":false,"#;
    assert!(got.text.contains(first), "{}", got.text);
    assert_eq!(got.text.matches("next_offset").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn cut_pages_keep_to_the_clients_bytes_and_lose_no_row() {
    let (bench, small) = (Bench::new(""), Delivery { most_bytes: Some(3000), ..WHOLE });
    // Fewer characters than the client takes bytes, but more bytes.
    let all = Vec::from_iter((0..70).map(|n| json!({"text": format!("{}{n}", "密".repeat(25))})));
    assert!(page(70, &all).to_string().chars().count() < 3000);
    let (mut seen, mut next) = (Vec::new(), Some(0));
    while let Some(offset) = next {
        let rest = page(70, &all[offset as usize..]);
        let Finished { value, text } = get(&bench, small, json!({"offset": offset}), rest).await;
        next = value["next_offset"].as_u64();
        assert!(text.len() <= 3000 && value["truncated"] == next.is_some(), "{text}");
        seen.extend_from_slice(value["rows"].as_array().unwrap());
    }
    assert_eq!(seen, all);
}

#[tokio::test(start_paused = true)]
async fn the_policy_cuts_only_for_a_model_and_redacts_for_all() {
    let bench = Bench::new("output = { max_chars = 2000, redact = true }");
    let result = page(300, &vec![json!({"key": "AKIA0000MADE0000UP00", "note": null}); 300]);
    let whole = get(&bench, WHOLE, json!({}), result.clone()).await.value;
    assert_eq!(whole["rows"], json!(vec![json!({"key": "[redacted]", "note": null}); 300]));
    let roomy = Delivery { most_bytes: Some(usize::MAX), ..WHOLE };
    assert!(get(&bench, roomy, json!({}), result).await.text.len() <= 2000);
}

#[tokio::test(start_paused = true)]
async fn a_result_is_made_compact_before_it_is_measured() {
    let (bench, small) = (Bench::new(""), Delivery { most_bytes: Some(2000), ..COMPACT });
    let result = page(200, &vec![json!({"n": 0, "namespace": null}); 200]);
    let got = get(&bench, small, json!({}), result).await.value;
    assert_eq!(got, page(200, &vec![json!({"n": 0}); 200]));
}

#[tokio::test(start_paused = true)]
async fn a_compact_result_goes_without_what_its_tool_spares() {
    let bench = Bench::new("");
    let result = json!({"info": {"map": [1]}, "results": [{"ok": true}, {"ok": false}]});
    let got = async |how, args| deliver(&bench, how, args, result.clone()).await.unwrap().value;
    let (rows, map) = (Spares::GoodRows, Spares::Field("map"));
    assert_eq!(got((COMPACT, rows), json!({})).await["results"], json!([{"ok": false}]));
    assert_eq!(got((COMPACT, map), json!({})).await["info"], json!({}));
    assert_eq!(got((COMPACT, rows), json!({"dry_run": true})).await, result);
    assert_eq!(got((WHOLE, rows), json!({})).await, result);
    assert_eq!(got((WHOLE, map), json!({})).await, result);
}

#[tokio::test(start_paused = true)]
async fn no_other_name_and_no_zero_gets_around_a_rule() {
    let bench = Bench::new("[[deny]]\nargs.function = 'key'\n[[deny]]\nargs.limit = { min = 100 }");
    let call = async |args| deliver(&bench, (WHOLE, Spares::Nothing), args, json!({})).await;
    for args in [json!({"target": "key"}), json!({"limit": 0}), json!({"limit": -1})] {
        assert_eq!(call(args).await.unwrap_err().kind, ErrorKind::Denied);
    }
    call(json!({"address": "main", "limit": ""})).await.unwrap();
    let judged =
        json!({"program": "fw", "function": "main", "limit": 10, "offset": 0, "dry_run": false});
    assert_eq!(json!(bench.fake.last_permit().args()), judged);
}
