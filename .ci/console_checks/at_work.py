"""The `console` command, while agents work with the real Ghidra."""

from playwright.sync_api import expect

from .browser import press
from .machine import Agent, Machine

MARKUP = "<img src=x onerror=alert(1)>\u202e"
SURVEY = {"program": "crackme", "script_name": "Survey.java"}


def check_login(browser, page, link):
    page.get_by_label("token").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_text("That is not an approver's token")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    browser.look(page, "sign-in")
    page.goto(link)
    expect(page.get_by_text("Signed in as security")).to_be_visible()
    assert "#" not in page.url


def work(page, triage, intake):
    """Ends with a question open and a grant in force."""
    upload = {"filename": "notes.bin", "content_base64": "AAEC"}
    triage.call("analyze_binary", binary_path="crackme")
    intake.call("upload_binary", **upload)
    triage.call("list_strings", program="crackme", pattern="pass")
    triage.call("decompile_function", program="crackme", function="check_password")
    intake.call("analyze_binary", "denied", binary_path="~/.ssh/id_ed25519")
    triage.call("rename_function", program="crackme", target="check_password", new_name="verify")

    intake.call("analyze_binary", "approval_required", binary_path="~/ghidra_scripts/Survey.java")
    press(page, "Allow for the session")
    expect(page.locator("#grants")).to_contain_text("intake-agent")
    triage.call("list_xrefs_to", program="crackme", target="verify")
    triage.call("delete_program", "denied", program="crackme")
    triage.call("run_ghidra_script", "approval_required", **SURVEY)
    expect(page.locator(".question")).to_contain_text(["public class Survey"])
    expect(page.locator(".question")).to_have_count(1)
    expect(page.get_by_role("button", name="Allow once")).to_be_enabled()
    expect(page.locator("#feed > .rows > :first-child")).to_contain_text("run_ghidra_script")
    expect(page.locator("#callers .item", has_text="connected")).to_have_count(2)
    press(page, "Verify")
    expect(page.locator("#chain")).to_contain_text("Intact")


def check_answers(page, triage):
    press(page, "Deny")
    expect(page.locator(".question")).to_contain_text("Denied.")
    expect(page.locator(".question")).to_have_count(0)
    triage.call("run_ghidra_script", "denied", **SURVEY)
    triage.call("run_ghidra_script", "approval_required", **SURVEY)
    press(page, "Allow once")
    expect(page.locator("#grants .item")).to_have_count(2)
    triage.call("run_ghidra_script", **SURVEY)
    expect(page.locator("#feed")).to_contain_text("approved by security")
    expect(page.locator("#grants .item")).to_have_count(1)
    press(page, "Revoke")
    expect(page.locator("#grants")).to_have_text("None in force.")


def check_feed(page):
    rows = page.locator("#feed > .rows > :visible")
    page.get_by_label("Verdict").select_option("deny")
    expect(rows).to_have_count(2)
    page.get_by_label("Search").fill("intake .SSH")
    expect(rows).to_have_count(1)
    rows.click()
    expect(rows.locator("pre")).to_contain_text('"rule": "secret-paths"')
    page.get_by_label("Search").clear()
    page.get_by_label("Verdict").select_option("")
    page.get_by_text("policies/default.toml", exact=True).click()
    expect(page.locator("#policies pre")).to_contain_text('name = "outside-workspace"')


def check_code_is_folded(page, triage):
    triage.call("run_code", code="for _ in range(3): list_uploads()")
    run = page.locator("#feed > .rows > :first-child")
    expect(run.locator("summary").first).to_contain_text("run_code (calls: 3)")
    expect(run.locator(".inner .rows > :visible")).to_have_count(0)
    run.locator("summary").first.click()
    expect(run.locator(".inner .rows > :visible")).to_have_count(3)


def check_text_stays_text(page, triage):
    triage.call("run_ghidra_script", "approval_required", **SURVEY, script_args=[MARKUP])
    for place in ["#questions", "#feed"]:
        expect(page.locator(place)).to_contain_text(MARKUP.replace("\u202e", r"\u{202e}"))
    expect(page.locator("img")).to_have_count(0)
    assert "\u202e" not in page.content()


def check_trouble(page, machine, console):
    log = next((machine.root / "state/audit").glob("*.jsonl"))
    log.write_bytes(log.read_bytes().replace(b"id_ed25519", b"id_ed25518"))
    press(page, "Verify")
    expect(page.locator("#chain")).to_contain_text("was changed")
    console.terminate()
    expect(page.get_by_text("Out of touch")).to_be_visible()


def a_days_work(guard, browser):
    with Machine(guard, has_ghidra=True) as machine:
        console = machine.start("console", "--as", "security")
        link = console.stdout.readline().strip()
        with browser.visiting(link.split("#")[0]) as page:
            check_login(browser, page, link)
            triage, intake = Agent(machine, "triage-agent"), Agent(machine, "intake-agent")
            work(page, triage, intake)
            page.mouse.move(0, 0)
            browser.look(page, "console")
            check_answers(page, triage)
            check_feed(page)
            check_code_is_folded(page, triage)
            check_text_stays_text(page, triage)
            check_trouble(page, machine, console)


CHECKS = [a_days_work]
