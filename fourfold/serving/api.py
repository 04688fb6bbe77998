"""The HTTP routes for one model."""

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException

from ..model.model import Bundle
from . import openapi
from .answering import Order, identity_of
from .bodies import read_body, read_uploads, wanted_top, wants_reasons
from .lanes import Lanes
from .monitoring import Monitor
from .refusal import json_response, refuse


def make_api(bundle: Bundle, monitor: Monitor, lanes: Lanes, *, protected: bool) -> FastAPI:
    manifest, features, identity = bundle.manifest, bundle.features, identity_of(bundle)
    api = FastAPIOffline(
        title=f"Fourfold model {manifest.name}",
        version=manifest.id,
        docs_url=None if protected else "/docs",  # a browser can't send the token
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"auto_configure": False},
    )

    async def answer(order: Order) -> Response:
        reply = await lanes.reply(bundle, order)
        monitor.count_answers(reply.rows, reply.classes, reply.unseen)
        return Response(reply.body, reply.status, media_type="application/json")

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
        return await answer(Order(body, len(body), explain, top))

    if len(features) == 1 and features[0].names_files:

        @api.post("/predict/images", openapi_extra=openapi.upload(bundle, protected=protected))
        async def predict_images(request: Request) -> Response:
            """Predict each uploaded image. The answers come in the files' order."""
            explain, top = wants_reasons(request), wanted_top(request, bundle)
            question = await read_uploads(request, features[0])
            size = sum(len(row[features[0].name]) for row in question.data)
            return await answer(Order(question, size, explain, top))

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
