//! Limits that hold for a team, across restarts and across processes.

use super::*;

fn limit(keys: &str) -> World {
    world_with(&format!("[[limit]]\nname = 'quota'\neffect = 'import'\n{keys}"))
}

fn upload_command(world: &World, name: usize, flags: &[&str]) -> std::process::Command {
    let name = format!("filename={name}");
    world.command(&[&["call", "upload_binary", &name, "content_base64=AAEC"], flags].concat())
}

#[test]
fn a_teams_bytes_are_counted_together_and_outlive_the_server() {
    let world = limit("rate = '1kB/day'\ncount = 'bytes'\nper = 'team'");
    let colleague = world.token(&["bob", "--team", "red"]);
    let (daemon, [red, blue, _]) = serve(&world);
    upload(&red, "a", [1; 600]).is(200);
    let refusal = upload(&daemon.visitor(&colleague), "b", [2; 401]).fails(429, "rate_limited");
    assert_has(text(&refusal["message"]), "at most 1000 bytes in 86400 s for the whole team");
    upload(&blue, "a", [1; 1000]).is(200);
    assert_has(
        &upload(&blue, "b", [1; 1001]).fails(413, "too_large").to_string(),
        "alone has 1001",
    );

    drop(daemon);
    let daemon = world.listen(&[]);
    upload(&daemon.visitor(&colleague), "b", [2; 401]).fails(429, "rate_limited");
    upload(&daemon.visitor(&colleague), "b", [2; 400]).is(200);
}

#[test]
fn of_processes_that_race_only_as_many_pass_as_there_is_room_for() {
    let world = limit("rate = '3/day'");
    let racers = Vec::from_iter((0..8).map(|name| {
        let mut command = upload_command(&world, name, &[]);
        std::thread::spawn(move || command.output().unwrap())
    }));
    let outputs = racers.into_iter().map(|racer| racer.join().unwrap());
    let refused = outputs.filter(|output| stdout(output).contains("rate_limited"));
    assert_eq!(refused.count(), 5);
    for flags in [["--as", "bob"], ["--team", "red"]] {
        assert!(upload_command(&world, 9, &flags).output().unwrap().status.success());
    }
}

#[test]
fn a_call_that_two_guards_judge_is_counted_once() {
    let world = limit("rate = '2/day'");
    let _server = serve(&world);
    let passes = |name| upload_command(&world, name, &[]).output().unwrap().status.success();
    assert_eq!([1, 2, 3].map(passes), [true, true, false]);
}

#[test]
fn a_call_that_cannot_be_counted_is_refused() {
    let world = limit("rate = '2/day'");
    world.write("state/limits", "not a folder");
    assert_ends(&upload_command(&world, 1, &[]).output().unwrap(), 1, "count the call");
    assert_eq!(column(&events(&world, "decision"), "rule"), json!(["uncounted"]));
    run(&world, "call list_uploads");
}

#[test]
fn a_teams_fifth_upload_waits_and_another_teams_does_not() {
    let world = world_with("");
    let (_daemon, [red, blue, _]) = serve(&world);
    let mut reading = Vec::from_iter((0..4).map(|n| {
        let (mut connection, path) = (red.connect(), format!("/api/upload?filename={n}"));
        connection.send(red.head("POST", &path, "Content-Length: 1\r\nExpect: 100-continue"));
        connection.answer().is(100);
        connection
    }));
    let mut waiting = red.begin("POST", "/api/upload?filename=fifth", "a");
    // An upload that did not wait would be judged before these are.
    (0..5).for_each(|n| _ = upload(&blue, &format!("blue{n}"), "b").is(200));
    reading[0].send("a");
    reading[0].answer().is(200);
    waiting.answer().is(200);
    let names = column(&column(&events(&world, "decision"), "args"), "filename");
    assert_eq!(names.as_array().unwrap()[5..], ["0", "fifth"]);
}
