"""A Python package index on loopback."""

import base64
import io
import tarfile

from tests.support.web import sha256, zipped


def wheel(name, version, tag="py3-none-any", requires=(), text=""):
    """Return the name and the bytes of a wheel with one module."""
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    members = {
        f"{name}.py": text,
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/RECORD": "",
    }
    return f"{name}-{version}-{tag}.whl", zipped(members)


def source_archive(name, version, text=""):
    """Return the name and the bytes of an archive that setuptools builds."""
    members = {
        f"{name}.py": text,
        "setup.py": f"import setuptools\nsetuptools.setup(name={name!r}, version={version!r}, py_modules=[{name!r}])",
        "PKG-INFO": f"Metadata-Version: 1.1\nName: {name}\nVersion: {version}\n",
    }
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for member, content in members.items():
            entry = tarfile.TarInfo(f"{name}-{version}/{member}")
            entry.size, entry.mtime = len(content), 1_700_000_000
            archive.addfile(entry, io.BytesIO(content.encode()))
    return f"{name}-{version}.tar.gz", buffer.getvalue()


def _guarded(content, kind, login):
    def answer(handler):
        wanted = login and "Basic " + base64.b64encode(login.encode()).decode()
        if wanted and handler.headers.get("Authorization") != wanted:
            handler.reply(401, headers={"WWW-Authenticate": 'Basic realm="index"'})
        else:
            handler.reply(200, content() if callable(content) else content, {"Content-Type": kind})

    return answer


def publish(site, folder, *files, login=None):
    """Make `site` serve these files as an index below `folder`, and return its address."""
    pages = {}
    for filename, content in files:
        name, address = filename.split("-")[0].replace("_", "-"), f"/{folder}/{filename.replace('+', '%2B')}"
        pages[name] = pages.get(name, "") + f'<a href="{address}#sha256={sha256(content)}">{filename}</a>'
        site.pages[address] = _guarded(content, "application/octet-stream", login)
    for name, page in pages.items():
        site.pages[f"/{folder}/{name}/"] = _guarded(page.encode(), "text/html", login)
    return f"{site.url}/{folder}"
