"""Debian's osslsigncode, with a certificate of its own."""

import subprocess

import pytest

from winchain.config.pins import File
from winchain.store import debian, downloads

_PACKAGE = (
    "pool/main/o/osslsigncode/osslsigncode_2.5-4_amd64.deb",
    "f3e32b717f34f074cd3ae3ed93cc3c9edbc09d8ef8eb2b897fd0437bdd2f9cf2",
)


class Signer:
    def __init__(self, folder):
        if not debian.mirrors():
            pytest.skip(f"{debian.VARIABLE} names no mirror of Debian")
        path, sha256 = _PACKAGE
        (package,) = downloads.fetch([File(url=f"{debian.mirrors()[0]}/{path}", sha256=sha256)])
        subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
        self.program, self.certificate, self.key = folder / "usr/bin/osslsigncode", folder / "c.pem", folder / "k.pem"
        request = [
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=Test",
            "-addext",
            "extendedKeyUsage=codeSigning",
        ]
        subprocess.run(["openssl", *request, "-keyout", self.key, "-out", self.certificate], check=True)

    @property
    def setting(self):
        words = [
            self.program,
            "sign",
            "-certs",
            self.certificate,
            "-key",
            self.key,
            "-in",
            "@{file}",
            "-out",
            "@{signed}",
        ]
        return f"sign = {list(map(str, words))}"

    def verifies(self, path):
        argv = [self.program, "verify", "-CAfile", self.certificate, "-in", path]
        return subprocess.run(argv, capture_output=True, check=False).returncode == 0
