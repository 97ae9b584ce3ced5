"""A host's settings and password, turned into a pywinrm client."""

import getpass
import os
import sys
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from winrm.exceptions import WinRMError
from winrm.protocol import Protocol

from winchain.config.model import Host
from winchain.errors import Refused
from winchain.store.network import SystemTrust


def variable(name: str) -> str:
    return f"WINCHAIN_PASSWORD_{name.upper().replace('-', '_')}"


def needs_password(host: Host) -> bool:
    return bool(host.winrm) and host.auth not in ("kerberos", "certificate")


@cache
def password(name: str, user: str) -> str:
    found = os.environ.get(variable(name)) or os.environ.get("WINCHAIN_PASSWORD")
    if found:
        return found
    import keyring

    try:
        found = keyring.get_password(f"winchain/{name}", user)
    except keyring.errors.KeyringError:
        found = None
    if not found and sys.stdin.isatty():
        found = getpass.getpass(f"Password of {user} on {name}: ")
    if not found:
        raise Refused(
            f"There is no password for {user} on {name}.",
            f"Set {variable(name)}, or store it with `keyring set winchain/{name} {user}`.",
        )
    return found


def endpoint(host: Host) -> str:
    parts = urlsplit(host.winrm or "")
    place = host.place / "winrm"
    if parts.scheme != "https" and not (parts.scheme == "http" and host.allow_plain_text):
        raise place.refuse("this address is not HTTPS.", "Use https://NAME:5986, or add allow-plain-text = true.")
    try:
        port = "" if parts.port else ":5986" if parts.scheme == "https" else ":5985"
    except ValueError:
        raise place.refuse("its port is not a number.", "Write https://NAME:5986.") from None
    return f"{parts.scheme}://{parts.netloc}{port}{parts.path.rstrip('/') or '/wsman'}"


def client(name: str, host: Host, root: Path) -> Protocol:
    address = endpoint(host)
    files = {
        key: str(root / Path(path).expanduser()) for key in ("ca", "certificate", "key") if (path := getattr(host, key))
    }
    for key, path in files.items():
        if not Path(path).is_file():
            raise (host.place / key).refuse(f"{path} is not a file.", "Correct the path.")
    required = ["certificate", "key"] if host.auth == "certificate" else ["user"] if needs_password(host) else []
    missing = [key for key in required if not getattr(host, key)]
    if missing:
        raise host.place.refuse(f'auth = "{host.auth}" needs {" and ".join(missing)}.', "Add that to the host.")
    protocol = Protocol(
        address,
        transport=host.auth,
        username=host.user,
        password=password(name, host.user or "") if needs_password(host) else None,
        ca_trust_path=files.get("ca"),  # type: ignore[arg-type]
        cert_pem=files.get("certificate"),
        cert_key_pem=files.get("key"),
        proxy=None,
    )
    try:
        session = protocol.transport.build_session()
    except WinRMError as error:
        if "not installed" not in str(error):
            raise
        raise Refused(
            f"{error}.", f'Install winchain with its "{host.auth}" extra: pip install ".[{host.auth}]"'
        ) from None
    session.trust_env = False
    if not host.ca:
        session.mount("https://", SystemTrust())
    return protocol
