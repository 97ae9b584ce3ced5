"""Regenerates the index of releases from the vendors' feeds.

    python scripts/update_index.py [--offline] [COMPONENT ...]

Rows that no feed lists, such as Intel's Deep Learning Essentials, are kept. Set GITHUB_TOKEN for GitHub's
rate limit. WINCHAIN_MIRROR is tried first, and with --offline alone.
"""

import argparse
import json
import sys
from datetime import date
from pathlib import Path

from winchain.components import COMPONENTS
from winchain.components.feeds import FeedAccess
from winchain.components.releases import INDEX, indexed, newest_of_each_series
from winchain.config.pins import Pin
from winchain.config.versions import order
from winchain.errors import WinchainError
from winchain.files.disk import read_state, write_json

# These have hundreds of patch releases. One that the index lacks is looked up when it is asked for.
NEWEST_PATCHES_ONLY = {"vs", "git", "python", "sccache", "libuv"}


def _row(pin: Pin) -> str:
    head = json.dumps({key: value for key, value in vars(pin).items() if value and key != "files"})
    files = (json.dumps({key: value for key, value in vars(file).items() if value}) for file in pin.files)
    return head[:-1] + ', "files": [\n  ' + ",\n  ".join(files) + "]}"


def regenerate(name: str, offline: bool, folder: Path) -> int:
    feed = COMPONENTS[name].feed  # type: ignore[attr-defined]
    versions = feed.versions(FeedAccess(offline))
    rows = {(order(pin.version), pin.edition or "", pin.variant or ""): pin for pin in indexed(name)}
    for version in newest_of_each_series(versions) if name in NEWEST_PATCHES_ONLY else versions:
        for pin in feed.release(version, FeedAccess(offline)):
            key = (order(pin.version), pin.edition or "", pin.variant or "")
            if key not in rows or all(file.sha256 for file in pin.files):
                rows[key] = pin
    text = "[\n" + ",\n".join(_row(rows[key]) for key in sorted(rows)) + "\n]\n"
    (folder / f"{name}.json").write_text(text, newline="\n")
    dates = folder / "dates.json"
    write_json(dates, read_state(dates) | {name: date.today().isoformat()})
    return len(rows)


def main() -> None:
    names = [name for name, component in COMPONENTS.items() if hasattr(component, "feed")]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("components", nargs="*", metavar="COMPONENT", help=", ".join(names))
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("--into", type=Path, default=INDEX)
    arguments = parser.parse_args()
    if unknown := set(arguments.components) - set(names):
        parser.error(f"no feed for {', '.join(unknown)}")
    for name in arguments.components or names:
        try:
            print(f"{name}: {regenerate(name, arguments.offline, arguments.into)} releases")
        except WinchainError as error:
            sys.exit(f"{name}: {error}")


if __name__ == "__main__":
    main()
