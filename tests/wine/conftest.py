import shutil

import pytest

from tests.conftest import NAMED_WINE


@pytest.fixture(scope="session")
def wine():
    if not (found := shutil.which(NAMED_WINE or "wine")):
        pytest.fail("These checks need Wine, on PATH or in WINCHAIN_WINE.", pytrace=False)
    return found
