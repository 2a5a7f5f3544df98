//! `approvals watch`.

use std::io::Write;
use std::process::Command;

use super::*;
use crate::proxy::PYTHON;

/// Runs its arguments in a terminal. When it is killed, the terminal hangs up on them.
const IN_A_TERMINAL: &str = "import pty, sys; pty.spawn(sys.argv[1:])";

fn watch_in_a_terminal(world: &World) -> Running {
    let watch = world.command(&["approvals", "watch", "--as", "bob"]);
    let mut command = Command::new(&*PYTHON);
    command.args(["-c", IN_A_TERMINAL]).arg(watch.get_program()).args(watch.get_args());
    command.env_clear().envs(watch.get_envs().map(|(name, value)| (name, value.unwrap())));
    Running::start(command)
}

fn enter(watch: &Running, line: &str) {
    writeln!(watch.child.stdin.as_ref().unwrap(), "{line}").unwrap();
}

#[test]
fn a_person_answers_each_question_as_it_comes() {
    let (world, agent) = unattended("");
    let watch = watch_in_a_terminal(&world);
    watch.line_with("Waiting for questions");
    // Typed before there is a question, it answers none.
    enter(&watch, "once");
    watch.line_with("once");

    for (filename, typed, said) in
        [("a", "\ny\ndeny", "denied"), ("b", "later", "left open"), ("c", "o", "allowed once")]
    {
        watch.line_with(&asked(&agent, filename));
        enter(&watch, typed);
        watch.line_with(said);
    }
    let id = asked(&agent, "d");
    watch.line_with(&id);
    output(&world, &["approvals", "deny", &id]);
    watch.line_with("answered elsewhere");
    assert_eq!(answers(&world), ["deny bob", "once bob", "deny local"]);
    upload(&agent, "c").ok();
}

#[test]
fn watching_ends_with_the_keyboard_even_between_questions() {
    let world = World::without_ghidra();
    let mut watch = watch_in_a_terminal(&world);
    watch.line_with("Waiting for questions");
    enter(&watch, "\u{4}");
    crate::tools::lab::eventually("it ends", || watch.child.try_wait().unwrap());
}

#[test]
fn an_approver_that_dies_or_is_a_pipe_allows_nothing() {
    let (world, agent) = unattended("");
    let id = asked(&agent, "a");
    watch_in_a_terminal(&world).line_with(&id);

    let piped = Running::start(world.command(&["approvals", "watch"]));
    piped.line_with("only shown");
    piped.line_with(&id);
    enter(&piped, "once");
    piped.line_with(&asked(&agent, "b"));
    assert_eq!((asked(&agent, "a"), answers(&world).len()), (id, 0));
}
