"""Intel's oneAPI: the full toolkit, or Deep Learning Essentials."""

from dataclasses import dataclass, replace
from typing import Literal

from winchain.components.component import Request, Setup, Site
from winchain.components.feeds import Winget
from winchain.components.releases import Private, Vendor
from winchain.config.pins import Pin, Word
from winchain.config.versions import order, series
from winchain.runner.plan import Probe
from winchain.store.tools import Install

# Intel's installer keeps all versions side by side in one folder.
_ROOT = "@{program-files-x86}/Intel/oneAPI"
_BANNER = r"Compiler (\d{4}\.\d+\.\d+)"


@dataclass(frozen=True)
class Settings(Private):
    edition: Literal["toolkit", "deep-learning-essentials"] = "toolkit"
    components: tuple[Word, ...] = ()


class OneApi(Vendor):
    name = "oneapi"
    settings = Settings
    compiler = True
    shared = True
    licence = "Intel's End User License Agreement for Developer Tools"
    disk = 20
    feed = Winget({"Intel.OneAPI.BaseToolkit": "<2026", "Intel.OneAPI.Toolkit": ">=2026"}, edition="toolkit")

    def allows(self, request: Request, pin: Pin) -> bool:
        """People say 2026.0.0 for 2026.0.0.193: the last number only counts Intel's packaging."""
        spelt_out = any(part.count(".") > 2 for part in request.range.text.replace(".*", "").split(","))
        return series(pin.version, 4 if spelt_out else 3) in request.range

    def adapt(self, release: Pin, request: Request) -> Pin | None:
        settings = request.settings
        if release.edition not in (None, settings.edition):
            return None
        return replace(release, edition=settings.edition, components=tuple(sorted(settings.components)))

    def install(self, pin: Pin, site: Site) -> Install:
        years = (2019, 2022, 2026) if order(pin.version).major >= 2026 else (2019, 2022)
        icx = f"{_ROOT}/compiler/{series(pin.version)}/bin/icx.exe"
        return Install(
            self.name,
            pin.version,
            "installer",
            pin.files,
            arguments=(
                *("-s", "-a", "--silent", "--eula", "accept", "--log-dir", "@{temp}"),
                *(f"-p=NEED_VS{year}_INTEGRATION=0" for year in years),
                *(("--components", ":".join(pin.components)) if pin.components else ()),
            ),
            logs=("@{temp}/installer.install*.log", "@{temp}/bootstrapper*.log"),
            probes=(Probe("oneapi", series(pin.version), _BANNER, (icx, "--version")),),
        )

    def setup(self, pin: Pin, site: Site) -> Setup:
        release = series(pin.version)
        return Setup(
            places={"oneapi": _ROOT},
            # By version, never through `latest`, which follows whatever was installed last.
            scripts=[f"@{{oneapi}}/{part}/{release}/env/vars.bat" for part in ("compiler", "ocloc")],
            probes=[Probe("oneapi", release, _BANNER, ("icx", "--version"))],
        )
