"""The list of calls, and that it and every other view keep to an approver's teams."""

from datetime import datetime, timedelta

from playwright.sync_api import expect

from .browser import press
from .machine import ASK_UPLOADS, Server

RULE = "nothing-leaves-the-lab-unless-the-customer-has-agreed-in-writing"
DENY_STRINGS = f"[[deny]]\nname = '{RULE}'\ntool = 'list_strings'\n"


def rows_of(page):
    return page.locator("#feed > .rows > :visible")


def an_early_call_is_found_among_600(guard, browser):
    with Server(guard, DENY_STRINGS) as server, browser.visiting(server.link("ann")) as page:
        early, busy = server.caller("early-bird"), server.caller("busy-bee")
        early.call("list_strings", "denied", program="router-firmware-with-a-long-name")
        for _ in range(600):
            busy.call("list_uploads")
        rows, wanted = rows_of(page), page.locator("#feed summary", has_text="router-firmware")
        page.reload()
        expect(rows).to_have_count(100)
        press(page, "Show older")
        expect(rows).to_have_count(200)
        expect(wanted).to_have_count(0)

        def filter_by(label, value, count):
            field = page.get_by_label(label)
            field.select_option(value) if label == "Verdict" else field.fill(value)
            expect(rows).to_have_count(count)
            expect(wanted).to_have_count(min(count, 1))

        for label, value, count in [
            ("Search", "ROUTER strings", 1),
            ("Caller", "early-*", 1),
            ("Program", "router-*", 1),
            ("Verdict", "deny", 1),
            ("Search", "router list_uploads", 0),
        ]:
            filter_by(label, value, count)
            if count == 0:
                expect(page.get_by_text("Nothing in the whole log matches")).to_be_visible()
            press(page, "Clear")
            expect(rows).to_have_count(100)

        time = datetime.fromisoformat(server.records("decision")[0]["time"])
        filter_by("Verdict", "deny", 1)
        for label, minutes, count in [("Before", 0, 0), ("Before", 2, 1), ("From", 1, 0)]:
            filter_by(label, f"{time + timedelta(minutes=minutes):%Y-%m-%dT%H:%M}", count)
        filter_by("From", f"{time:%Y-%m-%dT%H:%M}", 1)

        # On any later day it still says when it was. `look` fails if the rule's name is cut off.
        expect(wanted).to_contain_text(f"{time:%Y-%m-%d %H:%M:%S}")
        expect(wanted).to_contain_text(RULE)
        browser.look(page, "search")
        page.get_by_label("Before").clear()
        early.call("list_strings", "denied", program="later")
        expect(rows).to_contain_text(["later", "router-firmware"])


def no_view_shows_another_team(guard, browser):
    with Server(guard, f"{ASK_UPLOADS}[[deny]]\nname = 'zebra-rule'\nwho = 'x'") as server:
        for team in ["zebra", "red"]:
            agent = server.caller(f"{team}-agent", "--team", team)
            agent.upload(f"{team}-open")
            server.run("approvals", "allow", agent.upload(f"{team}-granted"), "--session")
            agent.call("run_code", code=f"list_uploads() # {team}")

        for approver, team, teams_seen in [("rita", "red", 1), ("root", "*", 2)]:
            with browser.visiting(server.link(approver, "--team", team)) as page:
                for view in [".question", ".grant", ".caller", "#feed summary:has-text('(calls:')"]:
                    expect(page.locator(view)).to_have_count(teams_seen)
                expect(page).to_have_title(f"({teams_seen}) ghidra-guard")
                expect(page.locator("#policies .item")).to_have_count(1)
                expect(page.locator("#chain")).to_contain_text("Intact")
                assert ("records" in page.locator("#chain").inner_text()) == (team == "*")
                page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
                expect(page.locator(".inner .rows > *")).to_have_count(teams_seen)
                assert ("zebra" in page.content()) == (team == "*")
                browser.look(page, f"teams-{approver}")
                page.get_by_label("Search").fill("zebra-open")
                expect(rows_of(page)).to_have_count(teams_seen - 1)


CHECKS = [an_early_call_is_found_among_600, no_view_shows_another_team]
