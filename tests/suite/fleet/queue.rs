//! Which job a worker gets. The queue is real, and the workers do no work.

use std::sync::Arc;
use std::time::Duration;

use ghidra_guard::unstable::fleet::{Fleet, FleetSettings, Haste, Job, Made, Post, Store};
use serde_json::{Value, json};

use super::services::Postgres;

fn job(team: &str, ghidra: &str, name: &str) -> Job {
    let (team, ghidra) = (team.to_owned(), ghidra.to_owned());
    Job { team, ghidra, files: Vec::new(), options: json!(name) }
}

fn made(by: &str) -> Made {
    Made { program: by.to_owned(), index: String::new(), summary: Value::Null }
}

async fn next(post: &Post) -> Value {
    let Some(claim) = post.claim().await.unwrap() else { return Value::Null };
    post.finish(&claim, &made(&post.name), None).await.unwrap();
    claim.job.options
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn urgent_jobs_go_first_teams_take_turns_and_each_job_ends_once() {
    let (postgres, folder) = (Postgres::start(), tempfile::tempdir().unwrap());
    let (store, lease) = (Store::Folder(folder.path().into()), Duration::from_secs(600));
    let settings = FleetSettings { database: postgres.url(), store, lease };
    let fleet = Arc::new(Fleet::new(&settings).unwrap());
    let post = |name: &str, ghidra: &str| Post {
        fleet: fleet.clone(),
        name: name.into(),
        ghidra: ghidra.into(),
    };
    let queue =
        async |team, name, haste| fleet.queue(&job(team, "12.1", name), haste).await.unwrap();
    for name in ["red 1", "red 2", "red 3", "red 4", "red 5", "red 1"] {
        queue("red", name, Haste::Bulk).await;
    }
    let [one, two] = ["one", "two"].map(|name| post(name, "12.1"));
    assert_eq!(next(&post("newer", "12.2")).await, Value::Null);
    assert_eq!(next(&one).await, "red 1");
    queue("blue", "blue 1", Haste::Bulk).await;
    queue("blue", "blue 2", Haste::Bulk).await;
    queue("red", "red 5", Haste::Urgent).await;
    queue("red", "red 1", Haste::Urgent).await;
    for name in ["red 5", "blue 1", "red 2", "blue 2"] {
        assert_eq!(next(&one).await, name);
    }

    // A team with a long job leaves the other workers to the other team.
    let slow = one.claim().await.unwrap().unwrap();
    queue("blue", "blue 3", Haste::Bulk).await;
    queue("blue", "blue 4", Haste::Bulk).await;
    assert_eq!(
        [slow.job.options.clone(), next(&two).await, next(&two).await],
        ["red 3", "blue 3", "blue 4"]
    );
    assert_eq!(fleet.withdraw(Some("blue")).await, Ok(0));
    assert_eq!(fleet.withdraw(Some("red")).await, Ok(1));
    assert_eq!(next(&two).await, Value::Null);

    postgres.sql("update pgmq.q_lane_1 set vt = now()");
    assert_eq!(next(&two).await, "red 3");
    assert_eq!(one.hold(&slow, "").await, Ok(false));
    one.finish(&slow, &made("one"), None).await.unwrap();
    let winner =
        format!("select outcome::json->>'program' from analyses where key = '{}'", slow.key);
    assert_eq!(postgres.sql(&winner), "two");

    queue("red", "red 4", Haste::Bulk).await;
    for _ in 0..4 {
        let unfinished = one.claim().await.unwrap().unwrap();
        assert_eq!((&unfinished.job.options, unfinished.nth_try), (&json!("red 4"), 1));
        one.leave(Some(&unfinished)).await.unwrap();
    }

    postgres.sql("insert into _sqlx_migrations values (99, '', now(), true, '', 0)");
    let refusal = Fleet::new(&settings).unwrap().overview().await.err().unwrap();
    assert!(refusal.message.contains("newer ghidra-guard"), "{refusal}");
}
