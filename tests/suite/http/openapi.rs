//! What OpenWebUI uses: the document, its page and `POST /<tool>`, also in front of another server.

use super::*;

#[test]
fn the_document_describes_what_is_taken_and_answered() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let document = daemon.stranger().get("/openapi.json").is(200);
    let operation = &document["paths"]["/upload_binary"]["post"];
    let fits = |part: &Value, value: &Value| {
        let mut schema = part["content"]["application/json"]["schema"].clone();
        schema["components"] = document["components"].clone();
        jsonschema::is_valid(&schema, value)
    };
    for (args, status, described) in [
        (upload_args("a"), 200, "200"),
        (upload_args("a.pem"), 403, "403"),
        (json!({"filename": 1}), 422, "4XX"),
    ] {
        assert_eq!(fits(&operation["requestBody"], &args), status != 422);
        let body = daemon.visitor(KEY).post("/upload_binary", args.to_string()).is(status);
        assert!(fits(&operation["responses"][described], &body), "{body}");
        assert!(!fits(&operation["responses"][described], &json!({})));
    }
}

#[test]
fn the_page_loads_nothing_from_elsewhere() {
    let world = world_with("");
    let page = world.listen(&[]).stranger().get("/docs");
    assert_has(page.header("content-security-policy").unwrap(), "default-src 'none'");
    assert_has(&page.body, "fetch(\"openapi.json\")");
    assert!(!page.body.contains("://"));
}

#[test]
fn the_mcpo_port_has_only_that_surface_with_its_statuses() {
    let world = world_with("").env("MCPO_PORT", "0");
    let daemon = world.listen(&[]);
    let there = |mut visitor: Visitor| {
        visitor.address = daemon.announced("OpenAPI routes");
        visitor
    };
    let (visitor, stranger) = (there(daemon.visitor(KEY)), there(daemon.stranger()));
    stranger.get("/openapi.json").is(200);
    stranger.post("/list_uploads", "").is(401);
    there(daemon.visitor("wrong")).post("/list_uploads", "").is(403);
    visitor.post("/list_uploads", "").is(200);
    assert_eq!(visitor.post("/delete_upload", "{}").is(422)["detail"][0]["loc"][0], "filename");
    for path in ["/no_such_tool", "/mcp", LIST, "/api/upload?filename=a"] {
        visitor.post(path, "{}").is(404);
    }
    let approver = there(daemon.visitor(&world.token(&["reviewer", "--approver"])));
    approver.get("/console/api/questions").is(404);
    assert_ne!(approver.get("/metrics").status, 200);
}

#[test]
fn one_guard_fronts_several_others() {
    let backs = [world_with(""), world_with("[[deny]]\nname = 'full'\neffect = 'import'")];
    let daemons = backs.each_ref().map(|world| world.listen(&[]));
    let mut front = world_with("");
    let mut config = "version = 1\n".to_owned();
    for (name, (back, daemon)) in ["a", "b"].into_iter().zip(backs.iter().zip(&daemons)) {
        front = front.env(&format!("TOKEN_{name}"), back.token(&["front"]));
        config += &format!(
            "[[upstream]]\nname = '{name}'\nprefix = '{name}_'\ntoken_env = 'TOKEN_{name}'\n\
             url = 'http://{}/mcp'\n",
            daemon.address
        );
    }
    front.write("home/.config/ghidra-guard/config.toml", config);
    let daemon = Daemon::start(front.command(&["proxy", "--http", "--port", "0"]));
    let visitor = daemon.visitor(KEY);

    let args = upload_args("sample").to_string();
    assert_eq!(visitor.post("/a_upload_binary", &args).is(200)["size"], 3);
    assert_has(&visitor.post("/api/b_upload_binary", &args).body, "`full`");
    let agent = Agent::new(&visitor, Era::Stateless);
    assert_eq!(
        column(&agent.call("a_list_uploads", json!({})).ok()["uploads"], "size"),
        json!([3])
    );
    agent.call("a_delete_upload", json!({"filename": "sample"})).fails("denied");
    assert_eq!(backs.each_ref().map(|back| stored(back).len()), [1, 0]);
    assert_eq!(column(&events(&backs[0], "decision"), "who"), json!(["front", "front"]));
    assert!(visitor.get("/openapi.json").is(200)["paths"]["/b_list_uploads"].is_object());
}
