//! The console's routes: teams, quorums and searching. `.ci/console-check` tries the page.

use super::*;

const API: &str = "/console/api";

fn get(approver: &Visitor, route: &str) -> Value {
    approver.get(&format!("{API}/{route}")).is(200)
}

fn answer(approver: &Visitor, id: &str, answer: &str) -> Answer {
    let approver = approver.with("Content-Type", "application/json");
    approver.post(&format!("{API}/questions/{id}"), json!({"answer": answer}).to_string())
}

fn revoke(approver: &Visitor, id: &str) -> Answer {
    approver.begin("DELETE", &format!("{API}/grants/{id}"), "").answer()
}

fn asked(caller: &Visitor, filename: &str) -> String {
    let refusal = upload(caller, filename, "bytes").fails(403, "approval_required");
    text(&refusal["details"]["id"]).to_owned()
}

#[test]
fn an_approver_finds_nothing_of_another_team_on_any_route() {
    let world = world_with(&format!("{ASK_UPLOADS}\n[[deny]]\nname = 'zebra-rule'\nwho = 'x'"));
    let daemon = world.listen(&["--unattended"]);
    let visitor = |args: &str| daemon.visitor(&world.token(&Vec::from_iter(args.split(' '))));
    let (red, all) = (visitor("rita --approver --team red"), visitor("root --approver --team *"));
    let teamless = visitor("old --approver");

    // Each ends with an open question, a grant, and a grant that was used up.
    let work = |team: &str| {
        let caller = visitor(&format!("{team}-agent --team {team}"));
        let ids = ["open", "granted", "used"].map(|it| asked(&caller, &format!("{team}-{it}")));
        answer(&all, &ids[1], "session").is(200);
        answer(&all, &ids[2], "once").is(200);
        upload(&caller, &format!("{team}-used"), "bytes").is(200);
        let code = format!("list_uploads() # {team}");
        caller.post("/api/run_code", json!({"code": code}).to_string()).is(200);
        caller
            .post(LIST, json!({team: 1, "team": "red"}).to_string())
            .fails(422, "invalid_arguments");
        let agent = Agent::answering(&caller, Era::Legacy, None);
        (ids, agent)
    };
    let ((ours, _connected), (theirs, _also_connected)) = (work("red"), work("zebra"));
    let decisions = events(&world, "decision");
    let decisions = decisions.as_array().unwrap().iter().filter(|it| it["team"] == "zebra");
    let calls = Vec::from_iter(decisions.map(|it| text(&it["call"])));

    let mut routes = Vec::from(
        [
            "questions",
            "status",
            "chain",
            "records",
            "records?text=zebra",
            "records?who=zebra-*",
            "records?verdict=ask",
            "records?since=1h",
        ]
        .map(str::to_owned),
    );
    routes.push(format!("records?running={}", calls.join(",")));
    routes.extend(calls.iter().map(|call| format!("records?parent={call}")));
    let seen_by = |approver| String::from_iter(routes.iter().map(|r| get(approver, r).to_string()));
    let (by_red, by_all, by_teamless) = (seen_by(&red), seen_by(&all), seen_by(&teamless));
    for trace in theirs[..2].iter().map(String::as_str).chain(calls).chain(["zebra-agent"]) {
        assert!(by_all.contains(trace), "{trace}");
        assert!(!by_red.contains(trace) && !by_teamless.contains(trace), "{trace}");
    }
    assert!(!by_red.contains("zebra") && by_all.contains("zebra-rule"));
    assert_eq!(column(&get(&red, "questions"), "id"), json!(ours[..2]));
    assert_eq!(column(&get(&red, "status")["callers"], "who"), json!(["red-agent", "red-agent"]));
    assert_has(&stdout(&world.run(&["audit", "report"])), "\nred/red-agent: ");
    assert_eq!(
        column(&get(&red, "records?who=red/red-agent")["rows"], "seq"),
        column(&get(&all, "records?who=red-agent")["rows"], "seq")
    );
    assert_eq!(get(&all, "records?who=zebra/red-agent")["rows"], json!([]));
    assert_eq!(get(&red, "chain"), json!({"fault": null}));

    // Another team's question is refused in the very words for one that never was.
    let refusals = |id: &str| {
        let looked_up = red.get(&format!("{API}/questions/{id}"));
        [looked_up, answer(&red, id, "once"), answer(&red, id, "deny"), revoke(&red, id)]
            .map(|refusal| refusal.fails(404, "not_found").to_string().replace(id, ""))
    };
    theirs.iter().for_each(|id| assert_eq!(refusals(id), refusals("00000000000000ff")));
    assert_has(&refusals(&ours[2])[2], "`root` has already answered `once`");
    answer(&red, &ours[0], "once").is(200);
    revoke(&red, &ours[1]).is(200);

    world.write(POLICY, "version = 1\nzebra-typo = 1");
    visitor("late --team red").post(LIST, "{}").is(200);
    assert!(seen_by(&all).contains("zebra-typo") && !seen_by(&red).contains("zebra"));
}

#[test]
fn a_quorum_is_of_the_names_of_tokens_that_are_still_valid() {
    let world = world_with(&format!("{ASK_UPLOADS}\napprovers = 'sec-*'\nquorum = 2"));
    let daemon = world.listen(&["--unattended"]);
    let [ann, bob, cy, eve] = ["sec-ann", "sec-bob", "sec-cy", "eve"]
        .map(|name| daemon.visitor(&world.token(&[name, "--approver"])));
    let caller = daemon.visitor(KEY);
    let id = asked(&caller, "a");
    answer(&eve, &id, "once").fails(403, "denied");
    assert_eq!(answer(&ann, &id, "once").is(200)["needs"], 1);
    answer(&ann, &id, "once").fails(403, "denied");

    assert_ends(&world.run(&["token", "revoke", "sec-ann"]), 0, "Revoked");
    let id = asked(&caller, "a");
    assert_eq!(answer(&bob, &id, "once").is(200)["answer"], Value::Null);
    assert_eq!(answer(&cy, &id, "once").is(200)["allowed_by"], json!(["sec-bob", "sec-cy"]));
    upload(&caller, "a", "bytes").is(200);
}

#[test]
fn paging_goes_through_a_long_log_without_a_gap_or_a_repeat() {
    let world = world_with("");
    let approver = world.token(&["reviewer", "--approver"]);
    world.run(&["call", "delete_program", "program=NAME"]);
    let call = [events(&world, "decision")[0].clone(), events(&world, "outcome")[0].clone()];
    let (template, id) = (json!(call).to_string(), text(&call[0]["call"]));
    let numbered = |n: usize| -> [Value; 2] {
        let name = if n.is_multiple_of(25) { format!("Rare{n}") } else { "usual".to_owned() };
        serde_json::from_str(&template.replace("NAME", &name).replace(id, &format!("c{n}")))
            .unwrap()
    };
    let lines = crate::audit::chained(&Vec::from_iter((0..3000).flat_map(numbered)));
    world.write("state/audit/000000000001.jsonl", lines.concat());
    let daemon = world.listen(&[]);
    let approver = daemon.visitor(&approver);

    for filter in
        ["text=DELETE+rare", "program=Rare*", "text=program%3Drare&who=local&verdict=deny"]
    {
        let (mut calls, mut upto) = (Vec::new(), json!(u32::MAX));
        while !upto.is_null() {
            let page = get(&approver, &format!("records?{filter}&upto={upto}"));
            for row in page["rows"].as_array().unwrap() {
                assert!(page["progress"][text(&row["call"])]["kind"].is_string(), "{row}");
                calls.push(text(&row["call"]).to_owned());
            }
            upto = page["older"].clone();
        }
        assert_eq!(
            calls,
            Vec::from_iter((0..120).rev().map(|n| format!("c{}", n * 25))),
            "{filter}"
        );
    }
    // The names of a record's fields are not its text.
    for filter in ["text=transport", "text=rare&who=other", "text=rare&until=yesterday"] {
        assert_eq!(get(&approver, &format!("records?{filter}"))["rows"], json!([]), "{filter}");
    }
    let long = format!("text={}", "a".repeat(501));
    for bad in ["since=soon", "since=1h&until=2h", "verdict=maybe", "after=x", &long] {
        approver.get(&format!("{API}/records?{bad}")).fails(400, "bad_argument");
    }
}
