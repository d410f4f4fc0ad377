"""Retakes docs/images/workbench.png, of the demo's posts: `python -m tests.test_workbench.picture`."""

import tempfile
from pathlib import Path

from tests.test_workbench.browser import enter, open_page, running

PICTURE = Path(__file__).parents[2] / "docs/images/workbench.png"


def main():
    with tempfile.TemporaryDirectory() as home:
        env = {"MHL_HOME": home, "MHL_WORKBENCH_PORT": 0}
        with running("demo", "--serve", home=Path(home, "demo"), env=env) as demo, open_page() as page:
            enter(page, demo.link)
            page.goto(f"{demo.url}/posts?aspect=help_seeking")
            page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
