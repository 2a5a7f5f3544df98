//! What a limit counts, and of whom.

use ghidra_guard_core::call::{Caller, Transport};
use ghidra_guard_core::error::ErrorKind;
use serde_json::json;

use crate::bench::{Bench, guard_of, on};

fn limit(keys: &str) -> String {
    format!("[[limit]]\nname = 'quota'\n{keys}")
}

fn member(who: &str, team: Option<&str>) -> Caller {
    Caller { team: team.map(str::to_owned), ..Caller::new(who, Transport::Cli) }
}

#[tokio::test]
async fn a_count_is_a_callers_or_a_teams_and_never_a_namesakes() {
    let callers =
        [("ada", Some("red")), ("bob", Some("red")), ("ada", Some("blue")), ("ada", None)];
    for (per, expected) in [("who", [true; 4]), ("team", [true, false, true, true])] {
        let rules = limit(&format!("rate = '1/h'\nper = '{per}'"));
        let (bench, mut passed) = (Bench::new(&rules), Vec::new());
        for (who, team) in callers.into_iter().chain(callers) {
            let guard = guard_of(team, &bench.folder, &rules);
            passed.push(
                bench.call_through(&guard, member(who, team), "look", on("fw")).await.is_ok(),
            );
        }
        assert_eq!(passed, [expected, [false; 4]].concat(), "{per}");
    }
}

#[tokio::test]
async fn a_guard_serves_no_other_teams_caller() {
    let bench = Bench::new("");
    let red = guard_of(Some("red"), &bench.folder, "");
    for (guard, team) in [(&*bench.guard, Some("red")), (&red, Some("blue")), (&red, None)] {
        let refusal = bench.call_through(guard, member("ada", team), "look", on("fw")).await;
        assert_eq!(refusal.unwrap_err().kind, ErrorKind::Denied);
    }
}

#[tokio::test]
async fn files_are_counted_one_by_one_and_a_call_without_any_passes() {
    let bench = Bench::new(&limit("rate = '3/h'\ncount = 'files'"));
    bench.file("a.pdb");
    let bring = async |name| bench.call("bring", json!({"file": bench.file(name)})).await;
    bring("a.exe").await.unwrap();
    assert_eq!(bring("a.exe").await.unwrap_err().kind, ErrorKind::RateLimited);
    let save = json!({"program": "fw", "to": bench.folder.join("out")});
    bench.call("save", save).await.unwrap();
    assert_eq!(bring("b.exe").await.unwrap_err().kind, ErrorKind::RateLimited);
    bench.call("look", on("fw")).await.unwrap();
}

#[tokio::test]
async fn results_and_exports_are_counted_once_they_are_there() {
    let bench = Bench::new(&limit("effect = 'read'\nrate = '1000/h'\ncount = 'bytes'"));
    let result = json!({"text": "x".repeat(500)});
    let room = 1000 - result.to_string().len();
    bench.fake.next(|_, _| Ok(result));
    bench.call("look", on("fw")).await.unwrap();

    let save = async |name: &str, size: usize| {
        let to = bench.folder.join(name);
        let args = json!({"program": "fw", "to": to});
        bench
            .fake
            .next(move |_, _| Ok(std::fs::write(to, vec![0; size]).map(|()| json!({})).unwrap()));
        bench.call("save", args).await
    };
    save("nearly all", room - 1).await.unwrap();
    save("the last", 1).await.unwrap();
    assert_eq!(bench.call("look", on("fw")).await.unwrap_err().kind, ErrorKind::RateLimited);
}
