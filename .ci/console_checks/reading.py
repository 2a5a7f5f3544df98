"""The HTML report and /docs."""

import hashlib
import json
from datetime import datetime, timedelta

from playwright.sync_api import expect

from .browser import DESKTOP, PHONE, press
from .machine import Machine, Server


def repeated_daily(records, days):
    """The lines of a log in which the same happens on each day."""
    lines, prev = [], "0" * 64
    for day in range(days):
        for record in map(json.loads, records):
            time = datetime.fromisoformat(record["time"]) - timedelta(days=days - day)
            record |= {"seq": len(lines) + 1, "time": f"{time:%Y-%m-%dT%H:%M:%S.%f}Z", "prev": prev}
            record |= {key: f"{record[key]}{day}" for key in ["call", "grant"] if record.get(key)}
            del record["hash"]
            hashed = json.dumps(record, separators=(",", ":"))[:-1]
            prev = hashlib.sha256(hashed.encode()).hexdigest()
            lines.append(f'{hashed},"hash":"{prev}"}}\n')
    return "".join(lines)


def a_weeks_report_is_readable_and_adds_up(guard, browser):
    with Server(guard) as server, Machine(guard) as reviewer:
        agent, other = server.caller("intake-agent"), server.caller("triage-agent@lab.example")
        server.run("approvals", "allow", agent.upload("router-firmware.bin"), "--as", "security")
        agent.upload("router-firmware.bin", fails=None)
        other.call("analyze_binary", "denied", binary_path="~/.ssh/id_ed25519")
        for _ in range(5):
            other.call("list_uploads")
        week = repeated_daily(server.log.read_text().splitlines(), 7)
        reviewer.write("state/audit/000000000001.jsonl", week)
        reviewer.write("week.html", reviewer.run("audit", "report", "--html"))

        with browser.visiting((reviewer.root / "week.html").as_uri()) as page:
            expect(page.get_by_text("The chain is intact")).to_be_visible()
            total, *parts = map(int, page.locator(".totals b").all_inner_texts())
            assert (total, parts) == (56, [35, 7, 7, 7, 0]), (total, parts)
            browser.look(page, "report")
            for size in PHONE, DESKTOP:
                page.set_viewport_size(size)
                bars = [bar.bounding_box() for bar in page.locator(".lane i").all()]
                assert all(bar["width"] >= 3 and bar["height"] >= 3 for bar in bars), bars
                assert len({bar["x"] for bar in bars}) >= 7, bars
            expect(page.locator(".axis time")).to_have_count(4)


def docs_find_words_and_show_the_kinds_of_edit(guard, browser):
    with Server(guard) as server, browser.visiting(f"{server.url}/docs") as page:
        paths, find = page.locator("main .path"), page.get_by_label("Find")
        expect(paths.first).to_be_visible()
        browser.look(page, "docs")
        find.fill("function  RENAME")
        expect(paths.first).to_have_text("/rename_function")
        expect(page.locator("main")).not_to_contain_text("/list_uploads")
        find.fill("rename zzz")
        expect(page.get_by_text("No tool has all of these words")).to_be_visible()

        for words in ["fill_struct", "apply_edits"]:
            find.fill(words)
            expect(paths.first).to_have_text("/apply_edits")
        paths.first.click()
        described = page.request.get(f"{server.url}/openapi.json").json()["paths"]["/apply_edits"]
        schema = described["post"]["requestBody"]["content"]["application/json"]["schema"]
        kinds = schema["properties"]["edits"]["items"]["properties"]["kind"]["enum"]
        listed = page.locator("details[open] h3:has-text('kinds of edits') + table td:first-child")
        assert [cell.split("(")[0] for cell in listed.all_inner_texts()] == kinds
        browser.look(page, "docs-apply-edits")

        find.fill("list_uploads")
        paths.first.click()
        page.get_by_label("Token").fill(server.token("reader"))
        press(page.locator("main > details").first, "Call")
        expect(page.locator(".answer").first).to_contain_text("200")


CHECKS = [a_weeks_report_is_readable_and_adds_up, docs_find_words_and_show_the_kinds_of_edit]
