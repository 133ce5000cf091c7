import json
import re
import subprocess
from pathlib import Path

from testbed.plates import PLATES, Plates
from testbed.process import program
from tests.api.test_guides import cut_to

ROOT = Path(__file__).parents[2]


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def test_the_examples_work_after_the_readmes(tmp_path):
    program("curl")
    (tmp_path / ".venv").symlink_to(PLATES.parents[1])
    (tmp_path / "boards.toml").write_text(blocks("docs/cli.md", "toml")[0])
    # The README's first block only starts the service.
    script = blocks("README.md", "sh")[1] + "".join(blocks("docs/cli.md", "sh"))
    with Plates(workers=1, admin_key=None, data=tmp_path / "plates-data") as service:
        environment = {name: value for name, value in service.environment.items() if "PLATES_" not in name}
        output = subprocess.check_output(
            ["sh", "-euc", script.replace("http://127.0.0.1:8080", service.url)],
            cwd=tmp_path,
            env=environment | {"no_proxy": "127.0.0.1"},
            text=True,
        )
    assert '"code":' not in output
    assert "ann: rank 1 of 1" in output
    answer = json.JSONDecoder().raw_decode(output, output.index('{"rank":2'))[0]
    shown = json.loads(blocks("README.md", "json")[0])
    assert cut_to(shown, answer) == shown
    assert blocks("docs/cli.md", "text")[0].replace("http://127.0.0.1:8080", service.url) in output
