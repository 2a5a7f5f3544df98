//! Updates to an upstream's resources.

use super::*;

const UPDATED: &str = "notifications/resources/updated";

fn subscribable() -> Scripted {
    let server = Scripted::new();
    server.greet_with(json!({"capabilities": {"tools": {}, "resources": {"subscribe": true}}}));
    server
}

/// Returns the request's id.
fn subscribe(client: &Client, era: Era, uri: &str) -> u64 {
    match era {
        Era::Legacy => client.send("resources/subscribe", json!({"uri": uri})),
        Era::Stateless => client.send(
            "subscriptions/listen",
            json!({"notifications": {"resourceSubscriptions": [uri]}}),
        ),
    }
}

/// Subscribes, and waits until the upstream has accepted.
fn watch(server: &Scripted, client: &Client, era: Era, uri: &str) -> u64 {
    let outcomes =
        || server.world.log().iter().filter(|record| record["event"] == "outcome").count();
    let (before, id) = (outcomes(), subscribe(client, era, uri));
    eventually("the subscription", || outcomes() > before);
    id
}

/// The URIs that the upstream was asked to tell of.
fn asked_for(server: &Scripted) -> Vec<Value> {
    let requests = [server.got("resources/subscribe"), server.got("subscriptions/listen")].concat();
    let uri = |params: &Value| {
        params.get("uri").or(params.pointer("/notifications/resourceSubscriptions/0")).cloned()
    };
    requests.iter().filter_map(uri).collect()
}

fn update(client: &Client, uri: &str) {
    client.call("run", json!({"do": "update", "uri": uri})).ok();
}

#[test]
fn a_subscription_is_judged_like_a_read_and_ends_with_its_last_client() {
    for (theirs, clients) in pairs_of_eras() {
        let server = subscribable();
        let workspace = server.world.workspace.display();
        server.world.write("ws/a b.txt", "notes");
        let client = Client::start(server.guard_starting_it(TRUSTING, &[], theirs), clients, None);
        let secret = subscribe(&client, clients, &format!("file://{workspace}/.env"));
        assert_eq!(
            client.response(secret).0["error"]["data"]["ghidra-guard/error"]["kind"],
            "denied"
        );

        let spelled = format!("FILE://localhost{workspace}/./a%20b.txt");
        let checked = format!("file://{workspace}/a%20b.txt");
        let id = watch(&server, &client, clients, &spelled);
        watch(&server, &client, clients, &checked);
        assert_eq!(asked_for(&server), [json!(checked)]);
        update(&client, "note://unwatched");
        update(&client, &checked);
        let told = [(); 2].map(|()| client.notification(UPDATED)["uri"].take());
        assert!(told.contains(&json!(spelled)) && told.contains(&json!(checked)), "{told:?}");

        let end = |id: u64, uri: &str| match clients {
            Era::Legacy => _ = client.request("resources/unsubscribe", json!({"uri": uri})),
            Era::Stateless => client.notify("notifications/cancelled", json!({"requestId": id})),
        };
        let ends = || {
            server.got("resources/unsubscribe").len() + server.got("notifications/cancelled").len()
        };
        end(id + 1, &checked);
        update(&client, &checked);
        assert_eq!((client.notification(UPDATED)["uri"].take(), ends()), (json!(spelled), 0));
        end(id, &spelled);
        eventually("the upstream is told", || ends() == 1);
    }
}

#[test]
fn a_rule_on_reading_covers_subscriptions_that_exist_too() {
    let server = subscribable();
    let client = server.proxy(ALLOW_ALL, &[]);
    for uri in ["note://a", "note://b"] {
        watch(&server, &client, Era::Legacy, uri);
    }
    let rule = "[[deny]]\ntool = 'resources/read'\nargs.uri = 'note://a'";
    server.world.write("policy.toml", format!("{ALLOW_ALL}{rule}"));
    eventually("the rule holds", || {
        client.response(subscribe(&client, Era::Legacy, "note://a")).0["error"].is_object()
    });
    update(&client, "note://a");
    update(&client, "note://b/part");
    assert_eq!(client.notification(UPDATED)["uri"], "note://b");
}

#[test]
fn a_stream_that_needs_approval_says_so_and_opens_once_it_has_it() {
    let server = subscribable();
    let policy = "version = 1\nextends = 'default'\napproval.wait = '0s'";
    let approver = std::sync::Arc::new(|_: &Value| None);
    let guard = server.guard_starting_it(policy, &[], Era::Legacy);
    let client = Client::start(guard, Era::Stateless, Some(approver));
    let refusal = client.response(subscribe(&client, Era::Stateless, "note://a")).0["error"].take();
    let error = &refusal["data"]["ghidra-guard/error"];
    assert_eq!((&error["kind"], asked_for(&server).len()), (&json!("approval_required"), 0));
    let question = error["details"]["id"].as_str().unwrap();
    assert!(server.world.run(&["approvals", "allow", question]).status.success());
    subscribe(&client, Era::Stateless, "note://a");
    eventually("the subscription", || asked_for(&server) == ["note://a"]);
}

#[test]
fn a_subscription_that_no_server_takes_is_refused() {
    for era in ERAS {
        let server = Scripted::new();
        let start = || Client::start(server.guard_starting_it(ALLOW_ALL, &[], era), era, None);
        start().tools();
        // Until the server is there, the guard claims that it may take them.
        let slow = server.world.write("server/slow", "");
        let client = start();
        let id = subscribe(&client, era, "note://a");
        if era == Era::Stateless {
            client.notification("notifications/subscriptions/acknowledged");
        }
        fs::remove_file(slow).unwrap();
        assert_eq!(client.response(id).0["error"]["code"], -32601);
        assert!(asked_for(&server).is_empty());
    }
}
