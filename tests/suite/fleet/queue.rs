//! Which job a worker gets. The queue is real, and the workers do no work.

use ghidra_guard::unstable::fleet::{Haste, Job, Made, Post, Sieve};
use serde_json::{Value, json};

use super::services::{Postgres, fleet_in};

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
    let fleet = fleet_in(&postgres, folder.path());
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
    let refusal = fleet_in(&postgres, folder.path()).overview().await.err().unwrap();
    assert!(refusal.message.contains("newer ghidra-guard"), "{refusal}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn only_what_is_known_not_to_match_is_ruled_out_and_the_last_holder_erases() {
    let (postgres, folder) = (Postgres::start(), tempfile::tempdir().unwrap());
    let fleet = fleet_in(&postgres, folder.path());
    let post = Post { fleet: fleet.clone(), name: "one".into(), ghidra: "12.1".into() };
    let mut keys = vec!["not in the database".to_owned()];
    for (name, terms) in [("a", Some(&[1, 2, 3][..])), ("b", Some(&[2, 4])), ("c", None)] {
        fleet.queue(&job("", "12.1", name), Haste::Bulk).await.unwrap();
        let claim = post.claim().await.unwrap().unwrap();
        post.finish(&claim, &made("one"), terms).await.unwrap();
        keys.push(claim.key);
    }
    let keys = Vec::from_iter(keys.iter().map(String::as_str));
    let out = async |keys: &[&str], sieve| {
        let out = fleet.ruled_out(keys, &sieve).await.unwrap();
        Vec::from_iter((0..keys.len()).filter(|nth| out.contains(keys[*nth])))
    };
    assert_eq!(out(&keys, Sieve::AnyOf(vec![vec![1, 4]])).await, [1, 2]);
    assert_eq!(out(&keys, Sieve::AnyOf(vec![vec![9], vec![2, 4]])).await, [1]);
    assert_eq!(out(&keys, Sieve::Best(1, vec![2, 4, 9])).await, [1]);
    assert_eq!(out(&keys[..2], Sieve::Best(1, vec![2, 4, 9])).await, [0; 0]);

    for program in ["here", "in another project"] {
        fleet.hold(keys[1], program).await.unwrap();
    }
    for (program, left) in [("here", "3"), ("here", "3"), ("in another project", "2")] {
        fleet.release(keys[1], program).await.unwrap();
        assert_eq!(postgres.sql("select count(*) from analyses"), left);
    }
}
