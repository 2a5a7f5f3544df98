//! The console's code flow, with the test in the browser's place.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::provider::{changed, encoded};
use super::*;

const CLIENT: &str = "client_id = 'console'\napprover_claim = 'approves'";
const QUESTIONS: &str = "/console/api/questions";

/// A browser that has been sent to the provider.
struct Visit<'a> {
    provider: &'a Provider,
    browser: Visitor,
    asked: HashMap<String, String>,
}

impl<'a> Visit<'a> {
    fn begin(daemon: &Daemon, provider: &'a Provider) -> Self {
        let sent = daemon.stranger().get("/console/login");
        sent.is(303);
        let (cookie, terms) = sent.header("set-cookie").unwrap().split_once(';').unwrap();
        assert_has(terms, "HttpOnly; SameSite=Lax; Secure");
        let to = url::Url::parse(sent.header("location").unwrap()).unwrap();
        assert_eq!(to.path(), "/realm/authorize");
        let browser = daemon.stranger().with("Cookie", &format!("other=1; {cookie}"));
        Self { provider, browser, asked: to.query_pairs().into_owned().collect() }
    }

    fn come_back(&self, query: &str) -> Answer {
        self.browser.get(&format!("/console/callback?state={}&{query}", self.asked["state"]))
    }

    /// With a code for the ID token of an approver, with `changes`.
    fn finish(&self, changes: Value) -> Answer {
        let claims = json!({"aud": "console", "nonce": self.asked["nonce"], "approves": true});
        let id_token = self.provider.token(changed(claims, &changes));
        self.provider.state.lock().redeemed = json!({"id_token": id_token});
        self.come_back("code=made-up")
    }
}

#[track_caller]
fn approver(daemon: &Daemon, back: &Answer) -> Visitor {
    back.is(303);
    daemon.visitor(back.header("location").unwrap().strip_prefix("/console#").unwrap())
}

#[test]
fn an_approver_signs_in_with_pkce_answers_and_signs_out() {
    let provider = Provider::start();
    let world = trusting(&provider, &format!("{CLIENT}\nclient_secret_file = '~/../ws/oidc.txt'"));
    world.write(POLICY, format!("{ALLOW_ALL}\n{ASK_UPLOADS}"));
    world.write("ws/oidc.txt", "made:up\n");
    let daemon = world.listen(&["--unattended"]);
    let offer = daemon.stranger().get("/console/provider").is(200);
    assert_eq!(offer["login"], "https://guard.test/console/login");
    let visit = Visit::begin(&daemon, &provider);
    let alice = approver(&daemon, &visit.finish(json!({})));

    let redemption = provider.state.lock().redemptions.pop().unwrap();
    let verifier = redemption.split_once("code_verifier=").unwrap().1;
    assert_eq!(visit.asked["code_challenge"], encoded(Sha256::digest(verifier)));
    assert_eq!(visit.asked["code_challenge_method"], "S256");
    assert_eq!(visit.asked["redirect_uri"], "https://guard.test/console/callback");
    assert!(visit.asked.values().all(|value| !value.contains(verifier)));
    assert_has(&redemption, &format!("Basic {}", encoded("console:made%3Aup")));

    upload(&daemon.visitor(KEY), "a", "a").fails(403, "approval_required");
    let question = format!("{QUESTIONS}/{}", open_question(&world));
    alice.with("Content-Type", "application/json").post(&question, r#"{"answer":"once"}"#).is(200);
    assert_eq!(events(&world, "approval")[0]["approver"], "oidc:alice");
    assert_eq!(events(&world, "sign_in")[0]["peer"], "127.0.0.1");
    alice.post(LIST, "").fails(403, "denied");

    let elsewhere = approver(&daemon, &Visit::begin(&daemon, &provider).finish(json!({})));
    alice.post("/console/logout", "").is(204);
    alice.get(QUESTIONS).is(401);
    elsewhere.get(QUESTIONS).is(200);

    let read = daemon.visitor(KEY).post("/api/analyze_binary", r#"{"binary_path":"oidc.txt"}"#);
    assert_has(text(&read.fails(403, "denied")["message"]), "guard-files");
}

#[test]
fn an_approvers_own_agent_cannot_answer() {
    let provider = Provider::start();
    let world = trusting(&provider, CLIENT);
    let daemon = world.listen(&[]);
    let agent = daemon.visitor(&provider.token(json!({"approves": true})));
    agent.post(LIST, "").is(200);
    agent.get(QUESTIONS).fails(403, "denied");
    let with_id_token =
        daemon.visitor(&provider.token(json!({"aud": "console", "approves": true})));
    with_id_token.get(QUESTIONS).is(401);
    with_id_token.post(LIST, "").is(401);
    daemon.visitor(&world.token(&["reviewer", "--approver"])).get(QUESTIONS).is(200);
}

#[test]
fn a_sign_in_that_is_not_this_browsers_or_not_an_approvers_fails() {
    type Ending = fn(&mut Visit<'_>, &Daemon) -> Answer;
    let endings: [(Ending, u16, &str); 11] = [
        (|it, _| it.finish(json!({"approves": null})), 403, "does not make them an approver"),
        (|it, _| it.finish(json!({"approves": "False"})), 403, "does not make them an approver"),
        (|it, _| it.finish(json!({"nonce": "another"})), 400, "from another sign-in"),
        (|it, _| it.finish(json!({"azp": "an-agent"})), 400, "from another sign-in"),
        (|it, _| it.finish(json!({"aud": AUDIENCE})), 400, "for another audience"),
        (|it, _| it.come_back("code=a&iss=https://other.test"), 400, "from another provider"),
        (|it, _| it.come_back("error=%3Cb%3Eaccess_denied"), 400, "said `<b>access_denied`"),
        (
            |it, daemon| {
                it.browser = daemon.stranger();
                it.finish(json!({}))
            },
            400,
            "not begun in this browser",
        ),
        (
            |it, daemon| {
                it.browser = Visit::begin(daemon, it.provider).browser;
                it.finish(json!({}))
            },
            400,
            "not begun in this browser",
        ),
        (
            |it, _| {
                it.provider.state.lock().redeemed = json!({"error": "invalid_grant"});
                it.come_back("code=used")
            },
            400,
            "said `invalid_grant`",
        ),
        (
            |it, _| {
                it.provider.state.lock().is_down = true;
                it.finish(json!({}))
            },
            503,
            "cannot be used",
        ),
    ];
    let provider = Provider::start();
    let world = trusting(&provider, CLIENT);
    for (end, status, reason) in endings {
        let daemon = world.listen(&[]);
        let failed = end(&mut Visit::begin(&daemon, &provider), &daemon);
        failed.is(status);
        assert_eq!(failed.header("content-type"), Some("text/plain; charset=utf-8"));
        assert_has(&failed.body, reason);
        assert_has(&last_failure(&world), reason);
    }
    assert_eq!(events(&world, "sign_in"), json!([]));
}

#[test]
fn a_sign_in_ends_with_its_time_and_with_too_many_later_ones() {
    let provider = Provider::start();
    let sign_in = |daemon| approver(daemon, &Visit::begin(daemon, &provider).finish(json!({})));
    let worlds = ["console_s = 0", ""].map(|key| trusting(&provider, &format!("{CLIENT}\n{key}")));
    let [brief, usual] = worlds.each_ref().map(|world| world.listen(&[]));
    sign_in(&brief).get(QUESTIONS).is(401);
    let bob = approver(&usual, &Visit::begin(&usual, &provider).finish(json!({"sub": "bob"})));
    let alice = [(); 17].map(|()| sign_in(&usual));
    assert_eq!([&bob, &alice[0], &alice[1]].map(|it| it.get(QUESTIONS).status), [200, 401, 200]);
}

#[test]
fn an_id_token_is_no_access_token_whatever_its_audience() {
    let provider = Provider::start();
    let world = trusting(&provider, CLIENT);
    let daemon = world.listen(&[]);
    let call = |changes: Value| {
        let claims = changed(json!({"aud": ["console", AUDIENCE]}), &changes);
        daemon.visitor(&provider.token(claims)).post(LIST, "").status
    };
    assert_eq!([json!({"azp": "console"}), json!({"typ": "ID"})].map(call), [401, 401]);
    assert_has(&last_failure(&world), "no access token");
    assert_eq!(call(json!({"azp": "an-agent", "typ": "Bearer"})), 200);
}

#[test]
fn only_a_few_codes_are_redeemed_at_once() {
    let provider = Provider::start();
    let world = trusting(&provider, CLIENT);
    let daemon = world.listen(&[]);
    let visit = &Visit::begin(&daemon, &provider);
    let (sender, answers) = std::sync::mpsc::channel::<Answer>();
    std::thread::scope(|scope| {
        // The provider answers no one while this is held.
        let mut held = provider.state.lock();
        held.redeemed = json!({"error": "invalid_grant"});
        for _ in 0..5 {
            let sender = sender.clone();
            scope.spawn(move || sender.send(visit.come_back("code=made-up")).unwrap());
        }
        let first = answers.recv().unwrap();
        drop(held);
        first.is(503);
        assert_has(&first.body, "busy with 4 other sign-ins");
    });
    assert_eq!(provider.state.lock().redemptions.len(), 4);
    approver(&daemon, &visit.finish(json!({})));
}
