import json
import os
import subprocess
import sys

ASK = """
import sys
from winchain.store import channels
print(*channels.versions("mine", "tool", "win-64"), flush=True)
sys.stdin.read()
"""


def test_no_process_replaces_the_index_that_another_has_open(newcomer, site):
    """Windows would refuse that, because rattler maps the file."""

    def offer(version):
        record = {"name": "tool", "version": version, "build": "0", "build_number": 0}
        for subdir, packages in (("win-64", {f"tool-{version}-0.tar.bz2": record}), ("noarch", {})):
            site.pages[f"/mine/{subdir}/repodata.json"] = json.dumps({"packages": packages}).encode()

    def ask():
        env = os.environ | {"WINCHAIN_CACHE": str(store), "CONDA_CHANNEL_ALIAS": site.url}
        return subprocess.Popen(
            [sys.executable, "-c", ASK], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def indexes():
        return {path: path.read_bytes() for path in store.glob("repodata/**/*.json")}

    store = newcomer.env["WINCHAIN_CACHE"]
    offer("1")
    with ask() as first:
        assert first.stdout.readline() == "1\n"
        held = indexes()
        offer("2")
        assert ask().communicate()[0] == "2\n"
        assert held and held.items() < (both := indexes()).items()
    assert ask().communicate()[0] == "2\n"
    assert indexes().keys() == both.keys()
