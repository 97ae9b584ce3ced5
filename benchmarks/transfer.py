"""What travels to a container and a WinRM host, against the test servers: python -m benchmarks.transfer [container|host]."""

import random
import re
import ssl
import sys
import tempfile
from pathlib import Path

import trustme

from benchmarks.measure import BIN, finish, peak_memory, report
from tests.support import tools
from tests.support.engine import Engine
from tests.support.user import User
from tests.support.web import Site
from tests.support.windows import pretend_installed
from tests.support.wsman import MAX_ENVELOPE, WinRM

NOISE = random.Random(0).randbytes(10**7)


def container(root: Path) -> None:
    with Site().running() as site, Engine(root / "engine").running() as engine:
        site.mirror("https://mcr.microsoft.com/v2/windows/servercore/manifests/ltsc2022", b'{"schemaVersion": 2}')
        user = User(root / "user").with_python('windows = "ltsc2022"')
        user.env |= {"DOCKER_HOST": engine.address, "WINCHAIN_MIRROR": site.url}
        for number in range(49_800):
            user.write(f"src/{number // 100}/{number}.c", NOISE[number : number + 500])
        for number in range(200):
            user.write(f"src/large/{number}", NOISE)
        peak = peak_memory([BIN / "winchain", "build", "app"], user.root, user.env)
        report("MB of memory to send 2 GB in 50,000 files", peak, 200)
        user.write("src/7/700.c", "edited")
        sent = re.search(r"Sending ([\d,]+) of 50,000 files.*", user.winchain("build", "app").out)
        report("files sent after one edit", int(sent[1].replace(",", "")), 1, sent[0])


def host(root: Path) -> None:
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with WinRM(root / "lab", tools.powershell(), tls).running() as lab:
        build = "import os\nfor _ in range(int(open(os.environ['SOURCE'] + '/mb').read())): print(('x' * 99 + '\\n') * 10**4)"
        user = User(root / "user").with_python(build=build)
        user.write("ca.pem", authority.cert_pem.bytes())
        user.append(f'[host.lab]\nwinrm = "{lab.url}"\nuser = "builder"\nca = "ca.pem"\nroot = "{root / "lab/r"}"')
        user.env["WINCHAIN_PASSWORD"] = lab.users["builder"]
        pretend_installed(user.root, "t", "linux-64", root / "lab/r/tools")
        for number in range(5):
            user.write(f"src/{number}", NOISE)
        peaks = []
        for megabytes in (10, 1000):
            user.write("src/mb", str(megabytes))
            peaks.append(peak_memory([BIN / "winchain", "build", "app", "--on", "lab"], user.root, user.env))
            assert (user.root / "dist/app/logs/build.log").stat().st_size > megabytes * 10**6
            if megabytes == 10:
                share = 5 * len(NOISE) / (len(lab.sent) * MAX_ENVELOPE * 3 / 4)  # base64 takes a quarter
                report("source bytes / what the envelopes sent can carry", share, 0.8, f"{len(lab.sent)} sent", True)
        report(
            "memory over a 1 GB log / over 10 MB", peaks[1] / peaks[0], 1.2, f"{peaks[1]:.0f} MB / {peaks[0]:.0f} MB"
        )
        lab.drop_shells()


for part in (it for it in (container, host) if it.__name__ in sys.argv or not sys.argv[1:]):
    with tempfile.TemporaryDirectory() as folder:
        part(Path(folder))
finish()
