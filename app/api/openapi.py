"""The OpenAPI document, made from the endpoints' declarations."""

import re
from typing import Any

import msgspec
from apispec import APISpec

from app.api.dispatch import ProblemDetails
from app.api.endpoints import ENDPOINTS, Endpoint
from app.games.scores import Refused, Result
from app.games.shapes import Accepted
from engine.status import VERSION

_PLACEHOLDER = re.compile(r"<(int:)?(\w+)>")
_REF = "#/components/schemas/{name}"
_CREATES = {"put_board": (200, 201), "create_key": (201,)}
_PROBLEMS = {
    400: "The request is invalid.",
    401: "The key is missing or unknown.",
    403: "The key's scope or boards do not allow this.",
    404: "No such board, player or key.",
    409: "The board's rules or state refuse this.",
    412: "If-Match or If-None-Match does not hold.",
    413: "The body is over 4 MiB.",
    503: "Retry after the seconds in Retry-After, with the same update ids.",
}


def _answers(endpoint: Endpoint) -> tuple[Any, ...]:
    return endpoint.answer if isinstance(endpoint.answer, tuple) else (endpoint.answer,)


def document() -> dict[str, Any]:
    endpoints = ENDPOINTS.values()
    used = (shape for e in endpoints for shape in (e.body_schema, *_answers(e)) if shape)
    shapes = list(dict.fromkeys((ProblemDetails, Result, Refused, *used)))
    references, components = msgspec.json.schema_components(shapes, ref_template=_REF)
    schemas = dict(zip(shapes, references, strict=True))
    components["Results"]["properties"]["results"]["items"] = {"anyOf": [schemas[Result], schemas[Refused]]}

    spec = APISpec(
        "Plates", VERSION, "3.1.0", info={"description": "Real-time leaderboards with exact ranks."}
    )
    spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    for name, component in components.items():
        spec.components.schema(name, component)
    for status, text in _PROBLEMS.items():
        content = {"application/problem+json": {"schema": schemas[ProblemDetails]}}
        spec.components.response(str(status), {"description": text, "content": content})
    for endpoint in endpoints:
        operations = {endpoint.method.lower(): _operation(endpoint, schemas)}
        spec.path(_PLACEHOLDER.sub(r"{\2}", endpoint.rule), operations=operations)
    return spec.to_dict()


def _operation(endpoint: Endpoint, schemas: dict[Any, dict[str, Any]]) -> dict[str, Any]:
    responses: dict[str, Any] = {}
    for answer in _answers(endpoint):
        for status in (202,) if answer is Accepted else _CREATES.get(endpoint.name, (200,)):
            text = "Durable, and not carried out yet." if answer is Accepted else "Done."
            responses[str(status)] = {
                "description": text,
                "content": {endpoint.media_type: {"schema": schemas[answer]}},
            }
    if endpoint.etag:
        responses["304"] = {"description": "The ETag in If-None-Match is still current."}
    operation: dict[str, Any] = {
        "operationId": endpoint.name,
        "summary": endpoint.handler.__doc__,
        "tags": [endpoint.scope or "public"],
        "security": [{"key": []}] if endpoint.scope else [{}, {"key": []}],
        "parameters": _parameters(endpoint),
        "responses": responses | {str(status): str(status) for status in _PROBLEMS},
    }
    if endpoint.body:
        content = {"application/json": {"schema": schemas[endpoint.body_schema]}}
        operation["requestBody"] = {"required": not endpoint.body_is_optional, "content": content}
    return operation


def _parameters(endpoint: Endpoint) -> list[dict[str, Any]]:
    parameters = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": {"type": "integer" if is_number else "string"},
        }
        for is_number, name in _PLACEHOLDER.findall(endpoint.rule)
    ]
    query = msgspec.json.schema(endpoint.query)["$defs"][endpoint.query.__name__]
    for name, schema in query["properties"].items():
        # A parameter is absent rather than null.
        given = schema["anyOf"][0] if "anyOf" in schema else schema
        parameters.append(
            {"name": name, "in": "query", "required": name in query["required"], "schema": given}
        )
    if endpoint.name in ("post_score", "post_scores"):
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}})
    return parameters
