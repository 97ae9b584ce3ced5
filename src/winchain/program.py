"""The entry point of the `winchain` command. It loads nothing before it can catch Ctrl-C."""

import os
import sys


def main() -> None:
    try:
        try:
            from winchain.cli import main

            sys.exit(main.run())
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:  # help or a list, piped into a program that has read enough
        os._exit(141)
