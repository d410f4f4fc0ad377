"""Real posts and pages, which are kept outside the project. Tests that need them skip without them."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("MHL_TEST_DATA", Path(__file__).resolve().parents[2] / "shared"))

needs_real_data = pytest.mark.skipif(
    not (SHARED / "posts").is_dir(), reason="no real posts or pages: set MHL_TEST_DATA to their folder"
)
