"""The HTTP routes for one model."""

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException

from ..core.arrays import core_count
from ..core.errors import FourfoldError
from ..model.model import Bundle
from . import openapi
from .bodies import Question, read_body, read_json_question, read_uploads, wanted_top, wants_reasons
from .monitoring import Monitor
from .refusal import json_response, refuse

# Below this, a table's or text's answer takes less time than handing it to a thread.
_QUICK_BYTES = 4096


def make_api(bundle: Bundle, monitor: Monitor, *, protected: bool) -> FastAPI:
    manifest, features = bundle.manifest, bundle.features
    takes_files = any(feature.names_files for feature in features)
    identity = {"name": manifest.name, "id": manifest.id}
    cores = CapacityLimiter(core_count())
    api = FastAPI(
        title=f"Fourfold model {manifest.name}",
        version=manifest.id,
        docs_url=None if protected else "/docs",  # a browser can't send the token
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"auto_configure": False},
    )

    def answer(question: Question, explain: bool, top: int | None) -> Response:
        question.check_size(features, explain=explain)
        try:
            answers = bundle.answer(bundle.encoder.read(question.data), explain=explain, top=top)
        except FourfoldError as error:
            raise question.refusal(error) from None
        records = answers.records()
        classes = [
            f"{head.target.name}={label}" if bundle.heads[1:] else label
            for head in bundle.heads
            for label in head.target.counted([record[head.columns[0]] for record in records])
        ]
        monitor.count_answers(len(records), classes, answers.unseen)
        return json_response({"predictions": records, "unseen": answers.unseen, "model": identity})

    @api.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        if error.status_code in (404, 405):
            error.detail += ". POST rows to /predict, or GET /model to see what they must hold."
        return refuse(error)

    @api.post("/predict", openapi_extra=openapi.predict(bundle, protected=protected))
    async def predict(request: Request) -> Response:
        """Predict each row. The answers come in the rows' order."""
        explain, top = wants_reasons(request), wanted_top(request, bundle)
        body = await read_body(request)

        def work() -> Response:
            return answer(read_json_question(body, features), explain, top)

        if len(body) < _QUICK_BYTES and not explain and not takes_files:
            return work()
        return await to_thread.run_sync(work, limiter=cores)

    if takes_files and len(features) == 1:

        @api.post("/predict/images", openapi_extra=openapi.upload(bundle, protected=protected))
        async def predict_images(request: Request) -> Response:
            """Predict each uploaded image. The answers come in the files' order."""
            explain, top = wants_reasons(request), wanted_top(request, bundle)
            question = await read_uploads(request, features[0])
            return await to_thread.run_sync(answer, question, explain, top, limiter=cores)

    @api.get("/health")
    async def health() -> Response:
        """Answers once a model is loaded. Needs no token."""
        return json_response({"status": "ok", "model": identity})

    @api.get("/model", openapi_extra=openapi.security(protected=protected))
    async def model() -> Response:
        """What the model takes and what it gives."""
        return json_response({**identity, **openapi.facts(bundle)})

    @api.get(
        "/metrics", response_class=Response, openapi_extra=openapi.security(protected=protected)
    )
    async def metrics() -> Response:
        """Counts and timings in Prometheus's text format."""
        return Response(monitor.render(), media_type=CONTENT_TYPE_LATEST)

    if protected:
        scheme = {"token": {"type": "http", "scheme": "bearer"}}
        api.openapi().setdefault("components", {})["securitySchemes"] = scheme
    return api
