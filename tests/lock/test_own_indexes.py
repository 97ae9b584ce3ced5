"""Requirements that name an index, source archives, and torch as an axis. The indexes are on loopback."""

import pytest

from tests.support.index import publish, source_archive, wheel

pytestmark = pytest.mark.linux
WINDOWS = "cp{0}-cp{0}-win_amd64"


def project(user, requirements, more="", platform="linux-64"):
    toolchain = f'[toolchain.t]\nplatforms = ["{platform}"]\npython = "3.12.*"\nrequirements = [{requirements}]\n'
    return user.configure(f'{toolchain}{more}\n[project.p]\nrecipe = "wheel"\ntoolchain = "t"\nsource.path = "."\n')


def locked(user):
    return {file["name"]: file for file in user.pins()["requirements"]["files"]}


def test_an_index_serves_only_the_requirements_that_name_it(user, site):
    index = publish(site, "own", wheel("special", "1+cu130", requires=["six"]), wheel("six", "99"))
    project(user, f'{{ package = "special", index = "{index}" }}').winchain("lock")
    files = locked(user)
    assert (files["special"]["version"], files["special"]["index"]) == ("1+cu130", index)
    assert files["six"]["version"] != "99" and "index" not in files["six"]
    assert not [path for path, _ in site.seen if "six" in path]


def test_a_login_comes_from_netrc_and_a_mirror_needs_neither_it_nor_the_index(user, site, tmp_path):
    name, content = wheel("guarded", "2+local", text=f"PORT = {site.server_port}")
    index = publish(site, "own", (name, content), login="me:open-sesame-42")
    project(user, f'{{ package = "guarded", index = "{index}" }}')
    assert ".netrc" in user.refused("lock", code=1)
    user.env["NETRC"] = user.write("netrc", "machine 127.0.0.1 login me password open-sesame-42")
    said = user.winchain("lock").all + user.winchain("mirror", tmp_path / "mirror").all
    assert "open-sesame" not in said + user.text
    assert (tmp_path / "mirror/wheels" / name).read_bytes() == content
    site.seen.clear()
    user.env |= {"WINCHAIN_MIRROR": tmp_path / "mirror", "WINCHAIN_CACHE": tmp_path / "store", "NETRC": "none"}
    user.winchain("mirror", tmp_path / "copy", "--offline")
    assert (tmp_path / "copy/wheels" / name).read_bytes() == content
    assert site.seen == []


def test_a_password_in_the_address_is_refused_and_not_repeated(user, site):
    project(user, f'{{ package = "a", index = "{site.url.replace("//", "//me:open-sesame-42@")}" }}')
    message = user.refused("lock")
    assert "no password" in message and "open-sesame" not in message


def test_offline_an_index_is_asked_only_in_the_mirror(user, site):
    project(user, '{ package = "special", index = "https://index.example.invalid/whl" }')
    assert "--offline forbids" in user.refused("lock", "--offline", code=1)
    publish(site, "index.example.invalid/whl", wheel("special", "1"))
    user.env["WINCHAIN_MIRROR"] = site.url
    user.lock()
    assert locked(user)["special"]["index"] == "https://index.example.invalid/whl"
    assert site.url not in user.text


def test_a_release_without_any_wheel_is_locked_with_what_builds_it(user, site):
    index = publish(site, "own", source_archive("plain", "3"))
    project(user, f'{{ package = "plain", index = "{index}" }}').winchain("lock")
    assert locked(user)["plain"]["file"] == "plain-3.tar.gz"
    assert "setuptools" in locked(user)


def test_a_release_with_wheels_only_for_others_is_not_compiled(user, site):
    index = publish(site, "own", source_archive("native", "3"), wheel("native", "3", WINDOWS.format(312)))
    assert "wheel" in project(user, f'{{ package = "native", index = "{index}" }}').refused("lock")


def test_the_cells_of_torch_python_and_cuda_that_cannot_work_are_left_out(user, site):
    publish(site, "cu130", *(wheel("torch", "2.9.1+cu130", WINDOWS.format(python)) for python in (312, 313)))
    publish(site, "cu129", wheel("torch", "2.8.0+cu129", WINDOWS.format(312)))
    torch = f'{{ package = "torch", index = "{site.url}/@{{cuda-tag}}" }}'
    project(user, torch, 'vs = "17.14.*"\ncuda = "13.0.*"', "win-64")
    user.append('[matrix.p]\npython = ["3.12.*", "3.13.*"]\ntorch = ["2.8.*", "2.9.*"]\ncuda = ["12.9.*", "13.0.*"]')
    user.env["WINCHAIN_MIRROR"] = site.url  # an address below the mirror's own is asked offline too
    said = user.lock().all
    names = sorted(cell["session"].removeprefix("test-") for cell in user.json("matrix")["include"])
    assert names == [
        "p-python3.12-torch2.8-cuda12.9",
        "p-python3.12-torch2.9-cuda13.0",
        "p-python3.13-torch2.9-cuda13.0",
    ], said
