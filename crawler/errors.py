"""Why a page gave no posts."""

from collections.abc import Mapping

from corpus.errors import MhlError


class PageError(MhlError):
    """A page could not be had or read. Another try may succeed."""


class UnavailableError(PageError):
    """The site did not answer, or answered with an error, a gate or a Cloudflare page."""


class NotFoundError(PageError):
    """The site says that there is no such page."""


class LayoutError(PageError):
    """The page is not the kind that was expected, or its layout has changed."""


class DisallowedError(PageError):
    """The site's robots.txt bars the page."""


class UnknownBoardError(MhlError):
    """A board that was asked for does not exist."""


class UnfinishedError(MhlError):
    """A single run gave up on some boards, each with its last error."""

    def __init__(self, errors: Mapping[str, str]) -> None:
        first = next(iter(errors.values()))
        super().__init__(f"Could not finish {', '.join(errors)}; the other boards are up to date. {first}")
