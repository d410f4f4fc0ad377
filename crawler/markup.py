"""What article and index pages share: decoding, hidden addresses, and the pages served in their place."""

import re

from bs4 import BeautifulSoup, Tag

from crawler.addresses import INDEX_PATH
from crawler.characters import printable
from crawler.errors import LayoutError, NotFoundError, PageError, UnavailableError

AN_ARTICLE = "an article"
MAX_PAGE_BYTES = 8 * 2**20  # An article is cut at 150 KiB, which colour spans can swell thirtyfold.

# Ordinary pages load scripts from /cdn-cgi/challenge-platform too, so that path proves nothing.
_CLOUDFLARE = re.compile(
    rb"<title>[^<]{0,200}(?:Just a moment|Attention Required|Cloudflare)|_cf_chl_opt|cf-error-details"
    rb"|cf-browser-verification|id=.cf-wrapper|<center>cloudflare",
    re.IGNORECASE,
)


def is_cloudflare(page: bytes) -> bool:
    """Whether a page that is known to be no article or index comes from Cloudflare."""
    return _CLOUDFLARE.search(page) is not None


def read_page(html: bytes | str) -> BeautifulSoup:
    """Parse a page, with the text that Cloudflare took for e-mail addresses put back."""
    if len(html) > MAX_PAGE_BYTES:
        raise LayoutError(
            f"The page is over {MAX_PAGE_BYTES >> 20} MiB, unlike any of PTT's. Check its source."
        )
    text = html.decode(errors="replace") if isinstance(html, bytes) else html
    if text.count("\ufffd") > 20 and "批踢踢" not in text and "作者" not in text:
        raise LayoutError("The page is not in UTF-8, as PTT's are. Save it again without converting it.")
    if "<html" in text and "</html>" not in text:
        raise UnavailableError("The page breaks off before its end. Get it again.")
    # The leading tag keeps Beautiful Soup from warning that a stray input looks like a file name or XML.
    page = BeautifulSoup("<html>" + printable(text), "lxml")
    if "data-cfemail" in text:
        for hidden in page.select("[data-cfemail]"):
            hidden.string = _reveal(str(hidden["data-cfemail"]))
    return page


def _reveal(code: str) -> str:
    if not re.fullmatch(r"(?:[0-9a-fA-F]{2})+", code):
        return "[email]"
    key, *rest = bytes.fromhex(code)
    return bytes(byte ^ key for byte in rest).decode(errors="ignore")


def text_of(parent: Tag, css_class: str) -> str:
    """The text of the first element of a class, or nothing."""
    element = parent.find(class_=css_class)
    return printable(element.get_text()).strip() if element else ""


def board_of(page: BeautifulSoup) -> str:
    """The board in its true spelling, which only the page's own links have."""
    link = page.find("a", class_="board", href=INDEX_PATH)
    match = link and INDEX_PATH.search(str(link["href"]))
    return match["board"] if match else ""


def refusal(page: BeautifulSoup, expected: str) -> PageError:
    """Say what a page is, given that it is not the kind expected."""
    notice = text_of(page, "bbs-content")
    if page.find(class_="over18-notice") or (not notice and "ask/over18" in str(page)):
        return UnavailableError(f"This is PTT's over-18 gate, not {expected}. Get the page behind it.")
    if notice.startswith("404 - "):
        return NotFoundError(f"This is PTT's 404 page, not {expected}. Check the address.")
    if notice.startswith("500 - "):
        return UnavailableError(f"This is PTT's server error page, not {expected}. Try again later.")
    if expected == AN_ARTICLE and page.find(class_="r-list-container"):
        return LayoutError(f"This is a list of articles, not {expected}. Check the address.")
    if is_cloudflare(page.encode()):
        return UnavailableError(f"This is a Cloudflare page, not {expected}. Try again later.")
    return LayoutError(f"The layout is not that of {expected}. If the page is PTT's, mhl needs an update.")
