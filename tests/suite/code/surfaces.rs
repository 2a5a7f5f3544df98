//! Code on the other surfaces, and in front of another server.

use serde_json::{Value, json};

use super::{result, run};
use crate::guard::{run_with_input, world_with};
use crate::proxy::{Scripted, tool};
use crate::support::{World, stdout};
use crate::tools::lab::{assert_has, column};

const CODE: &str = "len(list_uploads()['uploads']) + 2";

#[test]
fn code_runs_from_the_command_line_and_over_http() {
    let world = world_with("");
    let printed = stdout(&world.run(&["call", "run_code", &format!("code={CODE}")]));
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["result"], 2);

    let (token, daemon) = (world.token(&["alice"]), world.listen(&[]));
    let post = |code| daemon.visitor(&token).post("/run_code", json!({"code": code}).to_string());
    assert_eq!(post(CODE).is(200)["result"], 2);
    post("delete_upload(filename='a')").is(403);
    let inner = world.log().into_iter().rfind(|record| record["parent"].is_string()).unwrap();
    assert_eq!(inner["who"], "alice");
}

#[test]
fn any_server_gets_code_mode_behind_the_proxy() {
    let tools = [tool("get-sum", json!({"a": {"type": "integer"}})), tool("wipe", json!({}))];
    let upstream = Scripted::offering(World::without_ghidra(), &tools);
    let policy = "version = 1\ndefault = 'allow'\n[[deny]]\nname = 'no-wiping'\ntool = 'wipe'";
    let client = upstream.proxy(policy, &["--tools", "code"]);
    assert_eq!(column(&json!(client.tools()), "name"), json!(["run_code", "describe_tools"]));
    let described = client.call("describe_tools", json!({"names": "get-sum"})).ok();
    assert_eq!(described["tools"][0]["signature"], "get_sum(a=None)");

    assert_eq!(result(&client, "[get_sum(a=n)['got']['a'] for n in (1, 2)]"), json!([1, 2]));
    run(&client, "wipe()").fails("denied").saying("no-wiping");
    assert_eq!(upstream.calls(), ["get-sum", "get-sum"]);
}

#[test]
fn another_servers_run_code_is_not_taken_for_ours() {
    let theirs = tool("run_code", json!({"code": {"type": "string"}}));
    let upstream = Scripted::offering(World::without_ghidra(), &[theirs]);
    let default = "version = 1\nextends = 'default'";
    run(&upstream.proxy(default, &["--unattended"]), "1").fails("approval_required");

    let world = world_with("");
    let hooked = |server: &str| {
        let used =
            json!({"tool_name": format!("mcp__{server}__run_code"), "tool_input": {"code": "1"}});
        stdout(&run_with_input(
            world.command(&["hook", "--guarded", "ghidra", "--client", "claude-code"]),
            &used.to_string(),
        ))
    };
    assert_eq!(hooked("ghidra"), "");
    assert_has(&hooked("other-ghidra"), "\"ask\"");
}

#[test]
fn a_users_own_tool_keeps_its_name_and_its_rules() {
    let world = world_with("[[deny]]\nname = 'long'\ntool = 'run_code'\nargs.steps = 9");
    world.write("home/ghidra_scripts/Steps.java", "");
    let declaration = "version = 1\nname = 'run_code'\ndescription = 'Runs it.'\nscript = 'Steps.java'\n\
                       [[param]]\nname = 'steps'\ntype = 'integer'\ndescription = 'How many.'";
    world.write("home/ghidra_scripts/run_code.tool.toml", declaration);
    let client = world.serve(&["--tools", "code"]);
    client.call("run_code", json!({"program": "fw", "steps": 9})).fails("denied").saying("`long`");
    assert!(client.tools().len() > 40);
}
