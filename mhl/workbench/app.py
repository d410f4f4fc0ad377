"""The site as a Flask application: its guards, its headers and its error pages."""

import hashlib
import secrets
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, render_template, request
from flask.logging import default_handler
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException

from corpus.errors import MhlError
from mhl.workbench import door, labelling, querying, reading, rendering
from mhl.workbench.context import Bench
from store.connection import StoreUnavailableError

MAX_REQUEST_BYTES = 200_000
YEAR_SECONDS = 365 * 86_400
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(bench: Bench, url: str) -> Flask:
    """Make the site that people reach at `url`."""
    app = Flask(__name__)
    app.logger.removeHandler(default_handler)  # Its tracebacks could quote a post.
    app.extensions["bench"] = bench
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        # A browser sends a host's cookies to all its ports, where two workbenches would sign each other out.
        SESSION_COOKIE_NAME=f"mhl-{hashlib.sha256(url.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=url.startswith("https:"),
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        WTF_CSRF_TIME_LIMIT=None,
    )
    rendering.equip(app.jinja_env)
    hosts = {urlsplit(url).hostname, "localhost", "127.0.0.1", "::1"}

    @app.before_request
    def check_host_and_choose_language() -> None:
        asked = request.args.get("lang"), request.cookies.get("mhl-language")
        preferred = [tag[:2].lower() for tag in request.accept_languages.values()]
        g.language = next(code for code in (*asked, *preferred, "zh") if code in rendering.LANGUAGES)
        # Another name for this address is how a page elsewhere would read it.
        if urlsplit(f"//{request.host}").hostname not in hosts:
            abort(Response("The workbench does not go by this name. See MHL_WORKBENCH_URL.\n", 400))

    CSRFProtect(app)
    for module in (door, reading, labelling, querying):
        app.register_blueprint(module.pages)
    app.context_processor(lambda: {"t": rendering.Language(g.get("language", "zh"))})
    app.after_request(_finish)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(MhlError, _failure)
    return app


def _finish(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    if request.args.get("lang") in rendering.LANGUAGES:
        response.set_cookie("mhl-language", request.args["lang"], YEAR_SECONDS, httponly=True, samesite="Lax")
    return response


def _refusal(error: HTTPException) -> tuple[str, int]:
    status = 403 if isinstance(error, CSRFError) else error.code or 500
    return render_template("error.html", status=status), status


def _failure(error: MhlError) -> tuple[str, int]:
    status = 503 if isinstance(error, StoreUnavailableError) else 409
    return render_template("error.html", status=status, detail=str(error)), status
