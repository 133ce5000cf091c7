"""The clients as their users get them: packed, installed elsewhere, and running their READMEs' examples."""

import json
import os
import re
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from testbed.process import program
from tests.client.toolchains import CLIENTS, DRIVERS, TYPESCRIPT, compile_csharp, node, run

PRINTED = "1 ann 120\n2 bo 95\n"


@pytest.fixture
def board(plates, board_name):
    plates.call("PUT", f"/v1/boards/{board_name}", {})
    return board_name


@pytest.fixture
def examples(plates, board):
    def of(folder, language):
        text = (CLIENTS / folder / "README.md").read_text()
        text = text.replace("http://127.0.0.1:8080", plates.url).replace('"arena"', f'"{board}"')
        return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)

    return of


@pytest.fixture
def environment(plates):
    return os.environ | {"PLATES_KEY": plates.call("POST", "/v1/keys", {"scope": "write"}).json["key"]}


def test_the_python_examples_run_once_installed(examples, environment, tmp_path):
    source = shutil.copytree(CLIENTS, tmp_path / "client", ignore=shutil.ignore_patterns("node_modules"))
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", source)
    python = partial(run, sys.executable, "-c", cwd=tmp_path, env=environment | {"PYTHONPATH": "site"})
    assert python("import plates_client; print(plates_client.__file__)").startswith(str(tmp_path))
    assert [python(example) for example in examples(".", "python")] == ["1 ann 120\n", PRINTED]


def test_the_typescript_example_runs_in_node(examples, environment, node_project):
    (node_project / "game.js").write_text(examples("typescript", "js")[0])
    assert run(node(), "game.js", cwd=node_project, env=environment) == PRINTED


def test_javascript_gets_each_score_in_a_type_that_holds_it(plates, board, environment, node_project):
    script = f"""
        import assert from "node:assert/strict";
        import {{ Client }} from "plates-client";
        const plates = new Client("{plates.url}", {{ key: process.env.PLATES_KEY }});
        for (const score of [0, 2 ** 53 - 1, 2n ** 53n, 2n ** 63n - 1n]) {{
          assert.equal((await plates.submit("{board}", "ann", score)).score, score);
        }}
        await assert.rejects(plates.submit("{board}", "bo", 2 ** 53), /already rounded/);

        // Node exits only once both feeds have hung up.
        for await (const page of plates.live("{board}")) if (page.total) break;
        const stop = new AbortController();
        const feed = plates.live("{board}", {{ signal: stop.signal }});
        await feed.next();
        setTimeout(() => stop.abort(), 10);
        await assert.rejects(feed.next(), {{ name: "AbortError" }});
    """
    run(node(), "--input-type=module", "-e", script, cwd=node_project, env=environment)


def test_the_typescript_example_follows_a_live_board_in_chromium(examples, plates, board, node_project):
    imports = {"imports": {"plates-client": "./node_modules/plates-client/dist/index.js"}}
    (node_project / "index.html").write_text(
        f'<ul></ul><script type="importmap">{json.dumps(imports)}</script>'
        f'<script type="module">{examples("typescript", "js")[1]}</script>'
    )
    chromium, files = program("chromium"), partial(SimpleHTTPRequestHandler, directory=node_project)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as site, sync_playwright() as playwright:
        threading.Thread(target=site.serve_forever, args=[0.02], daemon=True).start()
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        for player, score, rows in [
            ("ann", 120, ["1. ann: 120"]),
            ("<b>🐉", 2**63 - 1, ["1. <b>🐉: 9223372036854775807", "2. ann: 120"]),
        ]:
            plates.call("POST", f"/v1/boards/{board}/scores", {"player": player, "score": score})
            expect(page.locator("li")).to_have_text(rows, timeout=30_000)
        site.shutdown()


def test_the_typescript_types_match_the_api(plates):
    document = plates.call("GET", "/openapi.json").body.decode()
    generated = run(node(), TYPESCRIPT / "generate-types.js", input=document)
    assert generated == (TYPESCRIPT / "src" / "schema.ts").read_text(), "run `make types`"


def test_the_csharp_example_runs_in_mono(examples, environment, tmp_path):
    (tmp_path / "Game.cs").write_text(examples("csharp", "csharp")[0])
    assert run(*compile_csharp(tmp_path / "Game.cs", tmp_path), cwd=tmp_path, env=environment) == PRINTED


def test_every_file_of_the_unity_package_has_a_meta_file_with_a_guid_of_its_own():
    """Unity ignores a file without one in a package that comes from git."""
    found = [*(CLIENTS / "csharp").glob("*"), *(CLIENTS / "csharp" / "Runtime").glob("*")]
    metas = {path for path in found if path.suffix == ".meta"}
    files = [path for path in found if path not in metas and path.name not in ("bin", "obj")]
    assert {path.with_name(f"{path.name}.meta") for path in files} == metas
    assert len({re.search(r"^guid: ([0-9a-f]{32})$", it.read_text(), re.M)[1] for it in metas}) == len(files)


def test_javas_default_http_client_posts_a_score(plates, board):
    program("javac")
    url = f"{plates.url}/v1/boards/{board}/scores"
    answers = run(program("java"), DRIVERS / "PostScore.java", url, plates.admin_key).splitlines()
    assert [json.loads(answer).get("score") for answer in answers] == [120, 130]
