"""Signing in and out, and the content warning. Every other page is behind both."""

from urllib.parse import quote

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from mhl.workbench.access import OWNER, ThrottledError
from mhl.workbench.context import bench

pages = Blueprint("door", __name__)

OPEN_TO_ALL = ("static", "door.enter", "door.sign_in")
WARNING_COOKIE = "mhl-warned"
WARNING_SECONDS = 90 * 86_400


@pages.before_app_request
def guard() -> ResponseReturnValue | None:
    if request.endpoint in OPEN_TO_ALL:
        return None
    g.coder = bench().access.name_of(session.get("ticket", ""))
    if g.coder is None:
        return redirect(url_for("door.sign_in"), 303)
    if request.cookies.get(WARNING_COOKIE) != quote(g.coder) and request.blueprint != pages.name:
        return redirect(url_for("door.warning"), 303)
    return None


def _let_in(ticket: str) -> ResponseReturnValue:
    session.clear()
    session["ticket"] = ticket
    return redirect(url_for("reading.overview"), 303)


def _sign_in_page(problem: str = "") -> str:
    return render_template("sign_in.html", problem=problem, has_link=bench().link is not None)


@pages.get("/enter")
def enter() -> ResponseReturnValue:
    link = bench().link
    if link and link.use(request.args.get("token", "")):
        return _let_in(bench().access.admit(OWNER))
    if bench().access.name_of(session.get("ticket", "")):
        return redirect(url_for("reading.overview"), 303)
    return _sign_in_page("link"), 403


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return _sign_in_page()
    try:
        ticket = bench().access.sign_in(
            request.form["name"], request.form["password"], str(request.remote_addr)
        )
    except ThrottledError:
        return _sign_in_page("throttled"), 429
    return _let_in(ticket) if ticket else (_sign_in_page("wrong"), 403)


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    bench().access.sign_out(session.pop("ticket"))
    return redirect(url_for("door.sign_in"), 303)


@pages.route("/warning", methods=["GET", "POST"])
def warning() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("warning.html")
    response = redirect(url_for("reading.overview"), 303)
    response.set_cookie(WARNING_COOKIE, quote(g.coder), WARNING_SECONDS, httponly=True, samesite="Lax")
    return response
