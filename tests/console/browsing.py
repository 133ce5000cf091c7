"""Shorthand for using the console in a browser."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

# For tests of what a proxy cannot change.
without_proxy = pytest.mark.parametrize("plates", ["direct"], indirect=True)


@contextmanager
def signed_in(browser, service, key=None, **options):
    """A script error, a breach of the CSP or a request to another host fails the test."""
    faults = []
    with browser.new_context(base_url=f"{service.url}/", **options) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on(
            "request", lambda sent: sent.url.startswith((service.url, "data:")) or faults.append(sent.url)
        )
        page.goto("console")
        page.get_by_label("Admin key").fill(key or service.admin_key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Boards", exact=True)).to_be_visible()
        yield page
    assert faults == []


def box(page, label):
    return page.get_by_label(label, exact=True)


def type_in(page, texts):
    for label, text in texts.items():
        box(page, label).last.fill(text)


def press(page, name):
    """Presses a button that leads to another page. Returns the question that it asked first, if any."""
    asked = []

    def agree(dialog):
        asked.append(dialog.message)
        dialog.accept()

    page.on("dialog", agree)
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()
    page.remove_listener("dialog", agree)
    return "".join(asked)


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def says(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def objects(page, label, text):
    """The error is shown, and the control with this label is the only one marked."""
    expect(page.get_by_role("alert")).to_contain_text(text)
    expect(page.locator("[aria-invalid]")).to_have_accessible_name(label)
