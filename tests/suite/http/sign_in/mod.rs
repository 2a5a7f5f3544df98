//! Callers and approvers for whom an OpenID Connect provider vouches.

mod callers;
mod console;
mod provider;

use self::provider::{AUDIENCE, Provider};
use super::*;

const CONFIG: &str = "home/.config/ghidra-guard/config.toml";

/// A machine with the shared key that trusts `provider`, with further `keys` in its `[oidc]`.
fn trusting(provider: &Provider, keys: &str) -> World {
    let (world, issuer) = (world_with(""), &provider.issuer);
    let table = format!("issuer = '{issuer}'\naudience = '{AUDIENCE}'\n{keys}");
    world.write(CONFIG, format!("version = 1\n[oidc]\n{table}"));
    world
}

fn last_failure(world: &World) -> String {
    text(&events(world, "login_failed").as_array().unwrap().last().unwrap()["reason"]).to_owned()
}

#[test]
fn a_table_that_would_be_unsafe_or_useless_stops_the_start() {
    let (issuer, audience) = ("issuer = 'https://127.0.0.1:9'", "audience = 'https://guard.test'");
    let console = format!("{issuer}\n{audience}\napprover_claim = 'a'");
    for (table, saying) in [
        (format!("issuer = 'http://id.test'\n{audience}"), "`issuer` must be an https URL"),
        (issuer.to_owned(), "missing field `audience`"),
        (format!("{issuer}\naudience = 'api://guard'"), "`url` must be"),
        (format!("{issuer}\n{audience}\nurl = 'http://guard.test'"), "`url` must be"),
        (format!("{issuer}\n{audience}\nteams_claim = 'a'"), "unknown field `teams_claim`"),
        (format!("{issuer}\n{audience}\nscopes = ['a\" b']"), "one word"),
        (console.clone(), "needs both"),
        (format!("{console}\nclient_id = 'https://guard.test'"), "must differ"),
        (format!("{console}\nclient_id = 'c'\nclient_secret_file = 'gone'"), "cannot read"),
    ] {
        let world = World::without_ghidra();
        world.write(CONFIG, format!("version = 1\n[oidc]\n{table}"));
        assert_does_not_start(&world, &[], saying);
    }
}

#[test]
fn without_a_provider_nothing_is_offered() {
    let world = world_with("");
    let (daemon, token) = (world.listen(&[]), Provider::start().token(json!({})));
    daemon.stranger().get("/.well-known/oauth-protected-resource").fails(404, "not_found");
    daemon.stranger().get("/console/login").fails(404, "not_found");
    assert_eq!(daemon.stranger().get("/console/provider").is(200), json!({"login": null}));
    let refused = daemon.visitor(&token).post(LIST, "");
    assert_eq!(refused.header("www-authenticate"), Some(r#"Bearer realm="ghidra-guard""#));
}
