"""The real posts that some benchmarks read, and which are not part of the project."""

from tests.shared_data import SHARED

DATA = SHARED / "posts"


def exit_without_real_posts() -> None:
    """It is no failure, so that `make bench` goes on to the others."""
    if not DATA.is_dir():
        print("Skipped: no real posts. Set MHL_TEST_DATA to their folder.")
        raise SystemExit
