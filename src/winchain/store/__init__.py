"""Downloads by hash, unpacked tools, sources, and the record of which files are winchain's own.

The modules that reach the network load heavy libraries, which a build with nothing to do does not need. So other
packages write `store.downloads.fetch(...)`, and the module loads then.
"""

import importlib
from typing import TYPE_CHECKING

__all__ = ["channels", "debian", "downloads", "indexes", "network", "solving"]

if TYPE_CHECKING:
    from winchain.store import channels, debian, downloads, indexes, network, solving
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        return importlib.import_module(f"{__name__}.{name}")
