"""Other people's projects, from `winchain init` to a tested Windows result, with no patch."""

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.msvc, pytest.mark.linux]
