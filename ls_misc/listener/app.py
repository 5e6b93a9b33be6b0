"""The listener's routes. A payload may hold a project's credentials, so none is ever logged."""

import hmac
import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Flask, Response, abort, jsonify, request, send_file
from flask.typing import ResponseReturnValue
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    generate_latest,
)
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from ls_misc import __version__
from ls_misc.errors import LsMiscError
from ls_misc.listener.metrics import QualityCollector, StatusCollector
from ls_misc.listener.status import Projects
from ls_misc.output.formats import TABLE_FORMATS
from ls_misc.settings import Listening
from ls_misc.studio.webhooks import ROUTE, SECRET_HEADER, webhook_token
from ls_misc.wording import listing

# The largest real payload lists 5,000 imported tasks with their data.
MAX_BODY_BYTES = 64 * 2**20
# Parsing more than this would hold up other webhooks, only to learn a project's number.
MAX_PARSED_BYTES = 256 * 2**10
# Requests that wait for the worker may take only some of the threads, so webhooks always get one.
# A thread that waits costs next to nothing, so a team can open every project's report at once.
MAX_SLOW, _MAX_QUICK = 100, 24
THREADS = MAX_SLOW + _MAX_QUICK + 4
_HOW_TO_LOG_IN = (
    "Reload this page, and log in with any name and the listener's secret as the password.\n"
    "The secret is LS_MISC_WEBHOOK_SECRET, or else in the file that the listener's log names.\n"
)


def create_app(settings: Callable[[], Listening], projects: Projects) -> Flask:
    """Build the Flask app. ``settings`` is a function, as the options file may be edited."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    slow, quick = threading.Semaphore(MAX_SLOW), threading.Semaphore(_MAX_QUICK)
    token = webhook_token(settings().secret)
    registry = CollectorRegistry()
    registry.register(StatusCollector(projects))
    registry.register(QualityCollector(projects))
    events = Counter("ls_misc_events", "Webhooks received.", ["outcome"], registry=registry)
    refused = Gauge("ls_misc_options_refused", "1 if an edit is not in force.", registry=registry)
    refused.set_function(lambda: settings().options_error is not None)

    @app.before_request
    def require_secret() -> None:
        if request.endpoint == "health":
            return
        if request.endpoint == "webhook" and _request_has(token):
            return
        if not _request_has(settings().secret):
            abort(401, f"Send the listener's secret as a Bearer token, or in {SECRET_HEADER}.")

    @app.get("/health")
    def health() -> ResponseReturnValue:
        return {"status": "UP"}

    @app.post(ROUTE)
    def webhook() -> ResponseReturnValue:
        in_body = _project_in(request.get_data())
        named = _number_in_query("project") or in_body
        watched = {project for watch in settings().watches for project in watch.job.projects_read}
        changed = watched if named is None else watched & {named}
        for project in changed:
            projects.notify(project)
        outcome = "accepted" if changed else "ignored"
        events.labels(outcome).inc()
        return {"status": outcome}

    @app.get("/webhook-token")
    def token_for_a_webhook_made_by_hand() -> ResponseReturnValue:
        return Response(f"{token}\n", mimetype="text/plain")

    @app.get("/status")
    def status() -> ResponseReturnValue:
        with _limited_by(quick):
            return {
                "version": __version__,
                "options_error": settings().options_error,
                "projects": list(map(asdict, projects.status())),
            }

    @app.get("/metrics")
    def metrics() -> ResponseReturnValue:
        with _limited_by(quick):
            return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)

    @app.get("/")
    def overview() -> ResponseReturnValue:
        days = _number_in_query("days")
        with _limited_by(quick):
            return projects.overview(days, settings().options_error, None)

    @app.get("/report")
    def report() -> ResponseReturnValue:
        project = _project_asked_for(settings())
        with _limited_by(slow):
            return projects.report(project, _is_browser())

    @app.get("/export")
    def export() -> ResponseReturnValue:
        project, ending = _project_asked_for(settings()), request.args.get("format", "csv")
        if any(watch.anonymise for watch in settings().watches if watch.job.project == project):
            abort(
                403,
                "An export holds the tasks' data, so a listener with --anonymise gives none. Run "
                f"`ls-misc export --project {project}`.",
            )
        if ending not in TABLE_FORMATS:
            abort(400, f"format must be one of: {listing(TABLE_FORMATS)}.")
        try:
            with _limited_by(slow), TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                projects.export(project, path := Path(folder, f"project-{project}.{ending}"))
                # This opens the file, so the folder may go.
                return send_file(path, as_attachment=True, conditional=False)
        except ServiceUnavailable as error:
            if not _is_browser():
                raise
            message = f"The export of project {project} failed. {error.description}"
            with _limited_by(quick):
                return projects.overview(None, settings().options_error, message), 503

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> ResponseReturnValue:
        if request.endpoint == "webhook":
            events.labels("refused").inc()
        if _is_browser():
            text = _HOW_TO_LOG_IN if error.code == 401 else str(error.description)
            return Response(text.encode(errors="replace"), error.code, mimetype="text/plain")
        return jsonify(error=error.description), error.code or 500

    app.after_request(_with_security_headers)
    return app


def _request_has(secret: str) -> bool:
    """Whether the request has the secret: in our header, as a token, or as a browser's password."""
    given = [request.headers.get(SECRET_HEADER)]
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        given.append(token.strip())
    elif request.authorization:
        given.append(request.authorization.password)
    return any(text and hmac.compare_digest(text.encode(), secret.encode()) for text in given)


def _is_browser() -> bool:
    """Whether the request asks for HTML by name. Scripts accept anything, or JSON."""
    return "text/html" in request.accept_mimetypes.values()


def _project_asked_for(settings: Listening) -> int:
    synced = [watch.job.project for watch in settings.watches]
    project = _number_in_query("project") or (synced[0] if len(synced) == 1 else None)
    if project is None or project not in synced:
        abort(404, f"Ask for {request.path}?project=ID, with one of: {listing(synced)}.")
    return project


def _number_in_query(name: str) -> int | None:
    text = request.args.get(name)
    if text is not None and not re.fullmatch(r"[1-9][0-9]{0,17}", text):
        abort(400, f"{name} must be a whole number above 0.")
    return None if text is None else int(text)


def _project_in(body: bytes) -> int | None:
    """Return the project that an event names, if any. Nothing else in a payload is used."""
    if len(body) > MAX_PARSED_BYTES and body[:1] == b"{" and body[-8:].rstrip()[-1:] == b"}":
        return None
    try:
        event = json.loads(body) if len(body) <= MAX_PARSED_BYTES else None
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict) or not isinstance(event.get("action"), str):
        abort(400, "The body must be a JSON object with an action, as Label Studio sends.")
    project = event.get("project")
    number = project.get("id") if isinstance(project, dict) else project
    return number if isinstance(number, int) else None


@contextmanager
def _limited_by(slots: threading.Semaphore) -> Iterator[None]:
    """Take a slot for the block. Answer 503 if none is free, or if the worker reports an error."""
    if not slots.acquire(blocking=False):
        abort(503, "Busy with other such requests. Try again in a moment.")
    try:
        yield
    except LsMiscError as error:
        abort(503, str(error))
    finally:
        slots.release()


def _with_security_headers(response: Response) -> Response:
    response.headers["Cache-Control"] = "no-store"
    response.headers["Referrer-Policy"] = "no-referrer"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["X-Frame-Options"] = "DENY"
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = 'Basic realm="ls-misc"'
    return response
