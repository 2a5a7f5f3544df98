//! Access tokens.

use super::provider::{Key, changed, encoded, now};
use super::*;

#[test]
fn a_refusal_leads_a_client_to_the_provider() {
    let provider = Provider::start();
    let world = trusting(&provider, "scopes = ['ghidra', 'email']").env("GHMCP_API_KEY", "");
    let daemon = world.listen(&[]);
    let stranger = daemon.stranger().with("Host", "guard.test");
    let path = "/.well-known/oauth-protected-resource/mcp";
    let challenge = format!(
        r#"Bearer realm="ghidra-guard", scope="ghidra email", resource_metadata="https://guard.test{path}""#
    );
    for route in ["/mcp", LIST] {
        assert_eq!(stranger.post(route, "{}").header("www-authenticate"), Some(&*challenge));
    }
    let metadata = stranger.get(path).is(200);
    assert_eq!(metadata["resource"], AUDIENCE);
    assert_eq!(metadata["authorization_servers"], json!([provider.issuer]));
    assert_eq!(metadata["scopes_supported"], json!(["ghidra", "email"]));
    daemon.visitor(&provider.token(json!({}))).post(LIST, "").is(200);
}

#[test]
fn each_bad_token_is_refused_for_its_reason_and_its_neighbour_passes() {
    let provider = Provider::start();
    let (world, claims) = (trusting(&provider, ""), provider.claims(&json!({})));
    let with = |changes| provider.token(changes);
    let good = with(json!({}));
    let [header, body, signature] = good.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let headed = |header: Value| format!("{}.{body}", encoded(header.to_string()));
    // The public key, taken for a shared secret.
    let hmac =
        ring::hmac::Key::new(ring::hmac::HMAC_SHA256, Key(1).public().to_string().as_bytes());
    let symmetric = headed(json!({"alg": "HS256", "kid": "1"}));
    let symmetric =
        format!("{symmetric}.{}", encoded(ring::hmac::sign(&hmac, symmetric.as_bytes())));
    let other_body = encoded(provider.claims(&json!({"sub": "root"})).to_string());

    for (bad, reason, neighbour) in [
        (
            with(json!({"aud": "https://guard.test/mcp2"})),
            "is for another audience",
            with(json!({"aud": ["another", AUDIENCE]})),
        ),
        (with(json!({"aud": null})), "has no valid `aud`", good.clone()),
        (
            with(json!({"iss": format!("{}2", provider.issuer)})),
            "is from another issuer",
            good.clone(),
        ),
        (with(json!({"iss": null})), "has no valid `iss`", good.clone()),
        (with(json!({"exp": now() - 61})), "has expired", with(json!({"exp": now() + 600}))),
        (with(json!({"exp": null})), "has no valid `exp`", good.clone()),
        (with(json!({"nbf": now() + 3000})), "is not valid yet", with(json!({"nbf": now() + 30}))),
        (
            headed(json!({"alg": "none"})) + ".",
            "is no JWT with a public-key signature",
            good.clone(),
        ),
        (symmetric, "is no JWT with a public-key signature", good.clone()),
        (format!("{header}.{other_body}.{signature}"), "has a wrong signature", good.clone()),
        (Key(1).sign(&json!({"alg": "ES256"}), &claims), "has a wrong signature", good.clone()),
        (Key(1).sign(&json!({"crit": ["later"]}), &claims), "is malformed", good.clone()),
        (
            Key(2).sign(&json!({"kid": null, "jwk": Key(2).public()}), &claims),
            "is signed by none of the provider's keys",
            Key(1).sign(&json!({"kid": null}), &claims),
        ),
    ] {
        // A server for each, since failures are answered ever later.
        let daemon = world.listen(&[]);
        let refused = daemon.visitor(&bad).post(LIST, "");
        assert_eq!(refused.is(401)["error"], "unauthorized");
        assert_has(refused.header("www-authenticate").unwrap(), r#"error="invalid_token""#);
        assert_eq!(last_failure(&world), format!("the token {reason}"));
        daemon.visitor(&neighbour).post(LIST, "").is(200);
    }
    assert!(!json!(world.log()).to_string().contains(signature));
}

#[test]
fn a_new_key_works_at_once_and_ends_the_one_that_was_withdrawn() {
    let provider = Provider::start();
    let world = trusting(&provider, "");
    let (daemon, claims) = (world.listen(&[]), provider.claims(&json!({})));
    let status = |key| daemon.visitor(&Key(key).sign(&json!({}), &claims)).post(LIST, "").status;
    assert_eq!(status(1), 200);
    provider.state.lock().keys = vec![Key(1).public(), Key(2).public()];
    assert_eq!([2, 1].map(status), [200, 200]);
    let for_encryption = changed(Key(4).public(), &json!({"use": "enc"}));
    provider.state.lock().keys = vec![Key(2).public(), Key(3).public(), for_encryption];
    assert_eq!([3, 2, 1, 4].map(status), [200, 200, 401, 401]);
}

#[test]
fn while_the_provider_is_down_only_what_cannot_be_checked_has_to_wait() {
    let provider = Provider::start();
    provider.state.lock().is_down = true;
    let (world, token) = (trusting(&provider, ""), provider.token(json!({})));
    let daemon = world.listen(&[]);
    let waiting = daemon.visitor(&token).post(LIST, "");
    waiting.fails(503, "busy");
    assert_eq!(
        [waiting.header("retry-after"), waiting.header("www-authenticate")],
        [Some("5"), None]
    );
    assert_has(&last_failure(&world), "the identity provider cannot be used");
    daemon.visitor(KEY).post(LIST, "").is(200);

    provider.state.lock().is_down = false;
    daemon.visitor(&token).post(LIST, "").is(200);
    provider.state.lock().is_down = true;
    let by_a_new_key = Key(2).sign(&json!({}), &provider.claims(&json!({})));
    daemon.visitor(&by_a_new_key).post(LIST, "").fails(503, "busy");
    daemon.visitor(&provider.token(json!({"sub": "bob"}))).post(LIST, "").is(200);
    daemon.visitor(&provider.token(json!({"exp": 1}))).post(LIST, "").is(401);
}

#[test]
fn a_provider_that_publishes_nonsense_lets_no_one_in() {
    for (discovery, reason) in [
        (json!({"issuer": "https://other.test"}), "it calls itself `https://other.test`"),
        (json!({"jwks_uri": "file:///keys"}), "its `jwks_uri` is no https URL"),
        (json!({"jwks_uri": null}), "is not the JSON that was expected"),
        (json!({"padding": " ".repeat(1 << 20)}), "has over 1048576 bytes"),
    ] {
        let provider = Provider::start();
        provider.state.lock().discovery = discovery;
        let world = trusting(&provider, "");
        world.listen(&[]).visitor(&provider.token(json!({}))).post(LIST, "").fails(503, "busy");
        assert_has(&last_failure(&world), reason);
    }
}

#[test]
fn a_name_at_the_provider_has_nothing_of_a_token_with_that_name() {
    let provider = Provider::start();
    let world = trusting(&provider, "");
    let only_ci = "[[deny]]\nname = 'only-ci'\neffect = 'import'\nexcept.who = ['ci', 'oidc:bob']";
    world.write(POLICY, format!("{ALLOW_ALL}\n{only_ci}"));
    let (token, daemon) = (world.token(&["ci"]), world.listen(&[]));
    let named = |name| daemon.visitor(&provider.token(json!({"sub": name})));
    upload(&daemon.visitor(&token), "a", "a").is(200);
    upload(&named("ci"), "b", "b").fails(403, "denied");
    upload(&named("bob"), "c", "c").is(200);
    assert_ends(&world.run(&["token", "add", "oidc:bob"]), 2, "letters, digits");

    let decisions = events(&world, "decision");
    assert_eq!(column(&decisions, "who"), json!(["ci", "oidc:ci", "oidc:bob"]));
    assert_eq!(column(&decisions, "peer"), json!(["127.0.0.1", "127.0.0.1", "127.0.0.1"]));
}

#[test]
fn a_session_outlasts_the_renewal_of_its_token_and_serves_no_one_else() {
    let provider = Provider::start();
    let world = trusting(&provider, "");
    let (token, daemon) = (world.token(&["alice"]), world.listen(&[]));
    let mut agent = Agent::new(&daemon.visitor(&provider.token(json!({}))), Era::Legacy);
    for (token, status) in [
        (provider.token(json!({"exp": 1})), 401),
        (provider.token(json!({"sub": "bob"})), 404),
        (token, 404),
        (provider.token(json!({"jti": "renewed"})), 200),
    ] {
        agent.visitor = agent.visitor.with("Authorization", &format!("Bearer {token}"));
        assert_eq!(agent.ping(), status);
    }
    agent.call("list_uploads", json!({})).ok();
    for event in ["connection", "decision"] {
        let record = &events(&world, event)[0];
        assert_eq!([&record["who"], &record["peer"]], ["oidc:alice", "127.0.0.1"]);
    }
}

#[test]
fn claims_give_a_name_and_one_team_or_a_reason_why_not() {
    let provider = Provider::start();
    let world = trusting(&provider, "who_claim = 'email'\nteam_claim = 'org.teams'");
    let daemon = world.listen(&[]);
    let call = |changes: &Value| {
        let good = json!({"email": "a@b.test", "email_verified": true, "org": {"teams": ["red"]}});
        daemon.visitor(&provider.token(changed(good, changes))).post(LIST, "")
    };
    for (changes, reason) in [
        (json!({"email": null}), "`email` is missing"),
        (json!({"email_verified": false}), "has not verified"),
        (json!({"email_verified": null}), "has not verified"),
        (json!({"email": "a\u{202e}@b.test"}), "one word"),
        (json!({"email": "a".repeat(256)}), "up to 255 bytes"),
        (
            json!({"org": null}),
            "for `oidc:a@b.test`, the provider's claim `org.teams` names no team",
        ),
        (json!({"org": {"teams": []}}), "names no team"),
        (json!({"org": {"teams": ["red", "blue"]}}), "several teams"),
        (json!({"org": {"teams": "../red"}}), "a team's name is"),
        (json!({"org": {"teams": "*"}}), "a team's name is"),
    ] {
        assert_has(text(&call(&changes).fails(403, "denied")["message"]), reason);
    }
    call(&json!({})).is(200);
    call(&json!({"email_verified": "true", "org.teams": "blue"})).is(200);
    let decisions = events(&world, "decision");
    assert_eq!(column(&decisions, "team"), json!(["red", "blue"]));
    assert_eq!(decisions[0]["who"], "oidc:a@b.test");
}

#[test]
fn a_new_key_under_an_old_name_works_at_once() {
    let provider = Provider::start();
    let world = trusting(&provider, "");
    let (daemon, claims) = (world.listen(&[]), provider.claims(&json!({})));
    let name = json!({"kid": "1"});
    let status = |key| daemon.visitor(&Key(key).sign(&name, &claims)).post(LIST, "").status;
    assert_eq!([1, 2].map(status), [200, 401]);
    provider.state.lock().keys = vec![changed(Key(2).public(), &name)];
    assert_eq!([2, 1].map(status), [200, 401]);
}
