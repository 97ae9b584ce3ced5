"""The extension of the manual's guide, built with the real MSVC and nvcc.exe against PyPI's torch for Windows."""

import zipfile

from tests.support import guides, msvc, tools
from tests.support.index import publish

# PyPI's torch has no CUDA. This lets its real build code look for CUDA, and drops the two libraries that it lacks.
AS_IF_WITH_CUDA = """
import torch
from torch.utils import cpp_extension

torch.version.cuda = "13.0"
cpp_extension.CUDA_HOME = cpp_extension._find_cuda_home()
real = cpp_extension.CUDAExtension

def without_torchs_own_cuda(*arguments):
    extension = real(*arguments)
    extension.libraries = [name for name in extension.libraries if name not in ("c10_cuda", "torch_cuda")]
    return extension

cpp_extension.CUDAExtension = without_torchs_own_cuda
"""


def build(user, site):
    """Follow the guide, with `site` as the mirror of PyTorch's index, and return the results that it names."""
    torch = tools.windows_wheel("torch==2.16.0")
    publish(site, "download.pytorch.org/whl/cu130", (torch.name, torch.read_bytes()))
    user.env |= {"WINCHAIN_MIRROR": site.url, "WINCHAIN_ACCEPT_LICENSES": "msvc,cuda"}

    def adapt(block):
        if block == "winchain init\n":
            msvc.use_real_tree(user)
            user.write("setup.py", AS_IF_WITH_CUDA + user.read("setup.py"))

    return guides.follow(user, "torch-extension.md", adapt)


def module_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return archive.read("twice.cp312-win_amd64.pyd")
