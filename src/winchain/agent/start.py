"""The __main__.py of the runner's zip file. Python keeps no bytecode for a zip, so it unpacks itself once."""

import hashlib
import importlib
import os
import shutil
import sys
import zipfile
from pathlib import Path

if __name__ == "__main__":
    packed = Path(sys.path[0]).absolute()
    folder = packed.with_name(f"code-{hashlib.sha256(packed.read_bytes()).hexdigest()[:8]}")
    if not folder.is_dir():
        draft = folder.with_suffix(f".{os.getpid()}")
        try:
            with zipfile.ZipFile(packed) as archive:
                archive.extractall(draft)
            draft.rename(folder)
        except OSError:  # another process was quicker, or the disk is full
            shutil.rmtree(draft, ignore_errors=True)
    sys.path[0] = str(folder if folder.is_dir() else packed)
    importlib.import_module("winchain.agent.jobs.main").main()
