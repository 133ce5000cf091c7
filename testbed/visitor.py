"""Uses the console over plain HTTP, as a browser without scripts would."""

import re
from html import unescape
from urllib.parse import urlencode, urlsplit


class Visitor:
    def __init__(self, service, cookie=""):
        self.service = service
        self.cookie = cookie
        self.csrf = ""

    def send(self, method, path, headers=None, body=None):
        sent = {"Cookie": self.cookie} | (headers or {})
        answer = self.service.call(method, path, key=None, headers=sent, body=body)
        # A session's cookie stays when it is told to go, so that tests can try it afterwards.
        if session := re.search(r"plates_console=[^;]+", answer.headers.get("Set-Cookie", "")):
            self.cookie = session[0]
        if found := re.search(rb'name="csrf" value="(\w+)"', answer.body):
            self.csrf = found[1].decode()
        return answer

    def get(self, path):
        return self.send("GET", path)

    def open(self, path):
        """Follows a redirect."""
        answer = self.get(path)
        onward = answer.headers.get("Location")
        return self.get(onward.removeprefix(prefix_of(self.service))) if onward else answer

    def fields_of(self, path):
        """What a page's boxes and ticks hold."""
        page = re.sub(r"<template.*?</template>", "", self.get(path).body.decode(), flags=re.S)
        boxes = re.findall(r'name="([^"]+)" value="([^"]*)"', page)
        ticks = dict.fromkeys(re.findall(r'name="([^"]+)" checked', page), "on")
        choices = re.findall(r'<select name="([^"]+)"(?:(?!</select).)*?value="([^"]*)" selected', page, re.S)
        return {name: unescape(text) for name, text in boxes + choices} | ticks

    def fill_in(self, path, **typed):
        return self.post(path, **self.fields_of(path) | typed)

    def post(self, path, headers=None, **fields):
        body = urlencode({"csrf": self.csrf} | fields, doseq=True).encode()
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.send("POST", path, form | (headers or {}), body)

    def submit(self, action):
        """Posts to an address that a page gave."""
        assert action.startswith(prefix_of(self.service))
        return self.post(unescape(action).removeprefix(prefix_of(self.service)))

    def offer(self, key, query="", headers=None):
        self.get("/console/sign-in")
        return self.post(f"/console/sign-in{query}", headers, key=key)

    def sign_in(self, key=None):
        assert self.offer(key or self.service.admin_key).status == 303
        assert self.get("/console/bans").status == 200
        return self


def prefix_of(service):
    return urlsplit(service.url).path


def text_of(answer):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", answer.body.decode())).split())


def fill(service, board, scores, **definition):
    """Creates the board if need be, and sends it `scores`, a dict by player."""
    assert service.call("PUT", f"/v1/boards/{board}", definition).status in (200, 201)
    updates = [{"board": board, "player": player, "score": score} for player, score in scores.items()]
    for start in range(0, len(updates), 1000):
        assert service.call("POST", "/v1/scores", {"updates": updates[start : start + 1000]}).status == 200
