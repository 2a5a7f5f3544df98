"""Questions and grants."""

import signal

from playwright.sync_api import expect

from .browser import press
from .machine import ASK_UPLOADS, SCRIPT, Server


def answers(server):
    return [(said["approver"], said["answer"]) for said in server.records("approval")]


def a_double_click_answers_one_question(guard, browser):
    with Server(guard) as server, browser.visiting(server.link("ann")) as page:
        agent = server.caller("agent")
        for filename in "abc":
            agent.upload(filename)
        cards = page.locator(".question")
        allow = cards.first.get_by_role("button", name="Allow once")
        expect(cards).to_have_count(3)
        expect(allow).to_be_enabled()
        place = allow.bounding_box()
        allow.dblclick()
        expect(cards.first).to_contain_text("Allowed once.")
        # Two single clicks find the answered question still in its place.
        page.mouse.down()
        page.mouse.up()

        # The slowest double click there could be: the next button has come, and is armed.
        expect(cards).to_have_count(2)
        expect(allow).to_be_enabled()
        assert allow.bounding_box() == place
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        press(cards.last, "Deny")
        expect(cards.last).to_contain_text("Denied.")
        assert answers(server) == [("ann", "once"), ("ann", "deny")]


def a_late_denial_is_told_that_it_came_too_late(guard, browser):
    with (
        Server(guard) as server,
        browser.visiting(server.link("ann")) as first,
        browser.visiting(server.link("bob")) as second,
        browser.visiting(server.link("cy")) as onlooker,
    ):
        agent = server.caller("agent")
        agent.upload("a")
        for page in second, onlooker:
            expect(page.locator(".question")).to_have_count(1)
        # His page has not heard of her answer yet.
        with second.expect_response("**/api/questions") as listing:
            pass
        old = listing.value.json()
        second.route("**/api/questions", lambda route: route.fulfill(json=old))
        press(first, "Allow once")
        already = "ann has already answered once, so the call was allowed"
        expect(onlooker.locator(".question.closed")).to_contain_text(already)
        agent.upload("a", fails=None)

        press(second, "Deny")
        note = second.locator(".question .banner")
        expect(note).to_contain_text("Your answer was NOT taken")
        second.unroute("**/api/questions")
        expect(second.locator(".question.closed")).to_contain_text(already)
        browser.look(second, "too-late")
        press(note, "Dismiss")
        expect(second.get_by_text("No question is waiting")).to_be_visible()
        assert answers(server) == [("ann", "once")]


def a_quorum_shows_who_has_answered_and_who_may(guard, browser):
    with (
        Server(guard, f"{ASK_UPLOADS}approvers = ['sec-*']\nquorum = 2") as server,
        browser.visiting(server.link("sec-ann")) as first,
        browser.visiting(server.link("sec-bob")) as second,
        browser.visiting(server.link("eve")) as outsider,
    ):
        agent = server.caller("agent")
        agent.upload("a")
        expect(outsider.locator(".question")).to_contain_text("eve may not answer")
        expect(outsider.locator(".question button")).to_have_count(0)
        press(first, "Allow once")
        for page in first, second:
            expect(page.locator(".question")).to_contain_text("Yes from sec-ann; needs 1 more")
        expect(first.locator(".question button")).to_have_text(["Deny"])
        browser.look(first, "quorum")
        press(second, "Allow once")
        expect(first.locator("#grants")).to_contain_text("From sec-ann and sec-bob")
        agent.upload("a", fails=None)
        expect(first.locator("#feed")).to_contain_text("approved by sec-ann and sec-bob")


def each_grant_shows_what_it_covers(guard, browser):
    with Server(guard) as server, browser.visiting(server.link("ann")) as page:
        agent = server.caller("agent")
        server.write("ghidra_scripts/Census.java", SCRIPT.replace("Survey", "Census"))
        for script, read_only in [("Survey", True), ("Census", False)]:
            args = {"program": "fw", "script_name": script, "read_only": read_only}
            question = agent.call("run_ghidra_script", "approval_required", **args)
            server.run("approvals", "allow", question, "--session")
        covers = page.locator(".grant .facts")
        expect(covers).to_contain_text(["Survey.java", "Census.java"])
        expect(covers.first).not_to_contain_text("CHANGES the program")
        expect(covers.last).to_contain_text("CHANGES the program")
        expect(covers.first).to_contain_text("With any other arguments")
        # It is good for every program, so it must not seem to be for this one.
        expect(covers.first).not_to_contain_text("`fw`")
        browser.look(page, "grants")
        page.get_by_role("button", name="Revoke").first.dblclick()
        expect(covers).to_have_count(1)
        expect(covers).to_contain_text("Census.java")


def a_paused_guard_is_said_to_be_out_of_touch(guard, browser):
    with Server(guard) as server, browser.visiting(server.link("ann")) as page:
        server.caller("agent").upload("a")
        expect(page).to_have_title("(1) ghidra-guard")
        warning = page.get_by_text("Out of touch with the guard since")
        expect(warning).to_be_hidden()
        server.process.send_signal(signal.SIGSTOP)
        try:
            expect(warning).to_be_visible()
            expect(page).to_have_title("(out of touch) ghidra-guard")
            browser.look(page, "out-of-touch")
        finally:
            server.process.send_signal(signal.SIGCONT)
        expect(warning).to_be_hidden()


CHECKS = [
    a_double_click_answers_one_question,
    a_late_denial_is_told_that_it_came_too_late,
    a_quorum_shows_who_has_answered_and_who_may,
    each_grant_shows_what_it_covers,
    a_paused_guard_is_said_to_be_out_of_touch,
]
