import json
import os
import re
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from tests.support import tools
from tests.support.repositories import commit, git
from tests.support.user import REPOSITORY
from winchain.lock.workspace import Workspace

REGISTRY = '[images]\nregistry = "registry.example/team/winchain"'


def validate(user, schema, document):
    path = user.write("checked.yml", yaml.safe_dump(document))
    subprocess.run([sys.executable, "-m", "check_jsonschema", "--builtin-schema", schema, path], check=True)


def sessions(user, *words):
    return [it["session"] for it in user.json("matrix", *words)["include"]]


@pytest.mark.long
def test_github_azure_and_gitlab(user):
    cells = sessions(user.like_repository(REGISTRY))
    assert set(cells) <= {it["session"] for it in json.loads(user.nox("-l", "--json").out)}
    github, azure, gitlab = (
        yaml.safe_load(user.invoke("matrix", "--format", name).out) for name in ("github", "azure", "gitlab")
    )
    assert [it["session"] for it in github["include"]] == [it["session"] for it in azure.values()] == cells
    assert all(("self-hosted" in it["runs-on"]) == ("pytorch" in it["cell"]) for it in github["include"])
    job = {"runs-on": "${{ matrix.runs-on }}", "strategy": {"matrix": github}, "steps": [{"run": "nox"}]}
    validate(user, "github-workflows", {"on": "push", "jobs": {"cell": job}})
    job = {"job": "cell", "strategy": {"matrix": azure}, "steps": [{"script": "nox"}]}
    validate(user, "azure-pipelines", {"jobs": [job]})
    validate(user, "gitlab-ci", gitlab)
    assert gitlab["workflow"] == {"rules": [{"when": "always"}]}
    assert gitlab["variables"] == {"GIT_SUBMODULE_STRATEGY": "recursive"}
    assert all(job["tags"] for job in gitlab.values() if "script" in job)
    assert all(("vmImage" in job) != ("pytorch" in job["cell"]) for job in azure.values())
    images = {name for name in gitlab if name.startswith("image ")}
    assert images == {need for name, job in gitlab.items() if name.startswith("test ") for need in job["needs"]}
    assert len(images) == len(user.json("matrix", "--images", "--format", "github")["include"]) > 1


def test_a_cell_for_arm_is_provisioned_on_gitlab_and_gets_no_x64_image_on_azure(user):
    user.scripted('vs = "17.14.*"\narch = "arm64"').append('[matrix.app]\nvs = ["17.14.*"]\n[ci]\ninstall = "."')
    user.lock()
    gitlab, azure = (yaml.safe_load(user.winchain("matrix", "--format", name).out) for name in ("gitlab", "azure"))
    (script,) = [job["script"] for name, job in gitlab.items() if name.startswith("test ")]
    assert [line.split()[3] for line in script] == ["provision", "test"]
    assert [(job.get("vmImage"), job["labels"]) for job in azure.values()] == [(None, "windows,arm64")]


def test_kubernetes(user, mirror):
    user.like_repository(REGISTRY).edit("[ci]", '[ci]\nresults-claim = "results"')
    assert "no origin" in user.refused("matrix", "pytorch-cuda", "--format", "kubernetes")
    commit(user.root)
    git(user.root, "remote", "add", "origin", "https://me:s3cret@git.example/a.git")
    assert "winchain lock" in user.refused("matrix", "pytorch-cuda", "--format", "kubernetes")
    user.file.write_text(re.sub(r'(version = "ltsc2022")', rf'\1\ndigest = "sha256:{"0" * 64}"', user.text))
    user.edit('release.7z" },', f'release.7z", sha256 = "{"0" * 64}" }},')
    said = user.winchain("matrix", "pytorch-cuda", "--format", "kubernetes").out
    assert "s3cret" not in said
    jobs = yaml.safe_load(said)["items"]
    assert len({job["metadata"]["name"] for job in jobs}) == len(sessions(user, "pytorch-cuda"))
    for job in jobs:
        kubernetes_validate.validate(job, "1.32", strict=True)
        assert len(job["metadata"]["name"]) <= 63
        (test,) = job["spec"]["template"]["spec"]["containers"]
        assert {it["mountPath"] for it in test["volumeMounts"]} == {"C:/j", "C:/w", "C:/j/r/dist"}


def test_pairwise_holds_every_pair_in_fewer_cells(user):
    user.scripted('vs = "17.*"\ncuda = "12.*"\ncudnn = "9.*"').append("""
        [matrix.app]
        vs = ["17.10.*", "17.11.*", "17.12.*", "17.14.*"]
        cuda = ["12.4.*", "12.6.*", "12.8.*", "12.9.*"]
        oneapi = ["2025.1.*", "2026.0.*", "2026.1.*", "2026.2.*"]
    """)
    user.lock()
    every, few = ([it["versions"] for it in user.json("matrix", *words)["include"]] for words in ((), ("--pairwise",)))

    def pairs(cells):
        return {pair for cell in cells for pair in combinations(cell.items(), 2)}

    assert pairs(few) == pairs(every)
    assert len(few) <= len(every) / 3 + 1


def test_changed_since(user):
    user.scripted('vs = "17.*"', "inputs = []").append('[matrix.app]\nvs = ["17.12.*", "17.14.*"]')
    user.lock()
    commit(user.root)
    user.write("notes.txt", "")
    assert sessions(user, "--changed-since", "HEAD") == []
    user.edit('"17.12.*"', '"17.11.*"')
    user.lock()
    assert ["17.11" in name for name in sessions(user, "--changed-since", "HEAD")] == [True]
    for change in (lambda: user.write("src/a.c", ""), lambda: user.edit("options]", 'options]\nbuild = "1"')):
        commit(user.root)
        change()
        assert len(sessions(user, "--changed-since", "HEAD")) == 2
    assert "fetch the history" in user.refused("matrix", "--changed-since", "nowhere")


@pytest.mark.linux
def test_actionlint_passes_here_and_on_what_init_writes(user):
    user.like_repository().winchain("init", "--workflows")
    for root in (REPOSITORY, user.root):
        workflows = sorted(root.glob(".github/workflows/*.yml"))
        assert len(workflows) >= 3
        subprocess.run([next(tools.conda("actionlint").glob("**/bin/actionlint*")), *workflows], cwd=root, check=True)


@pytest.mark.parametrize("name", ["portable", "pytorch-cuda"])
def test_the_sbom_is_cyclonedx_and_holds_every_hash(user, name):
    text = user.like_repository().invoke("sbom", name).out
    assert JsonStrictValidator(SchemaVersion.from_version(json.loads(text)["specVersion"])).validate_str(text) is None
    pins = Workspace.open(user.root).toolchain_pins(name)[1]
    assert all((file.sha256 or file.url) in text for pin in pins.values() for file in pin.files)


def test_a_makefile_is_built_on_linux_where_make_has_a_shell(user):
    user.write("Makefile", "all:\n\trm -f app\n")
    user.winchain("init", "--offline", "--workflows")
    assert "runs-on: ubuntu-latest" in user.read(".github/workflows/windows.yml")


@pytest.mark.linux
def test_a_wheels_workflows_for_linux_runners_release_every_cell_and_can_publish_to_pypi(user):
    user.write("setup.py", "")
    user.winchain("init", "--offline", "--workflows", "--linux-runners")
    files = sorted(user.root.glob(".github/workflows/*.yml"))
    subprocess.run([next(tools.conda("actionlint").glob("**/bin/actionlint*")), *files], cwd=user.root, check=True)
    workflows = {path.stem: yaml.safe_load(path.read_text()) for path in files}
    assert {job["runs-on"] for job in workflows["windows"]["jobs"].values()} == {"ubuntu-latest"}
    assert workflows["matrix"][True]["push"] == {"branches": ["main", "master"]}  # YAML reads the key `on` as true
    assert workflows["release"]["jobs"]["pypi"]["permissions"] == {"id-token": "write"}
    user.append('[matrix.my-project-windows]\npython = ["3.12.*", "3.13.*"]')
    user.lock()
    listing = next(step["run"] for step in workflows["release"]["jobs"]["plan"]["steps"] if "run" in step)
    programs = os.pathsep.join([str(Path(sys.executable).parent), str(tools.conda("jq") / "bin"), os.defpath])
    variables = os.environ | {"PATH": programs, "GITHUB_OUTPUT": "output"}
    subprocess.run(["bash", "-ec", listing], cwd=user.root, env=variables, check=True)
    cells = json.loads(user.read("output").removeprefix("cells="))["include"]
    assert [(cell["cell"][-4:], *cell["runs-on"]) for cell in cells] == [
        ("3.12", "ubuntu-latest"),
        ("3.13", "ubuntu-latest"),
    ]
