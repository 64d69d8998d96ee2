"""The OpenAPI document. Its schemas come from the models that check requests and spell answers."""

from functools import cache
from importlib.metadata import version
from typing import Any

from aiohttp import web
from pydantic.json_schema import models_json_schema

from jurat.console.api.answers import Accepted, Error, LabelsAccepted, Pending, Refused
from jurat.console.api.bodies import BODY_BYTES, BODY_RECORDS
from jurat.console.api.explanations import LONGEST_WAIT_SECONDS, WAIT_SECONDS
from jurat.console.guard import open_to
from jurat.console.services import CONFIRM_SECONDS
from schemas.gate import Decision, Explanation
from schemas.labels import Label

Json = dict[str, Any]

routes = web.RouteTableDef()


@routes.get("/openapi.json")
@routes.get("/v1/openapi.json")
@open_to("generator", "rater", "this machine")
async def get_document(request: web.Request) -> web.Response:
    return web.json_response(document())


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _list(*names: str) -> Json:
    return {"type": "array", "items": {"anyOf": [*map(_ref, names)]}}


def _reply(description: str, *schemas: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": {"anyOf": list(schemas)}}}}


def _body(name: str) -> Json:
    about = f"One record, an array of them, or JSON Lines: at most {BODY_RECORDS:,} records and {BODY_BYTES:,} bytes."
    body = _reply(about, _ref(name), _list(name))
    body["content"]["application/x-ndjson"] = {"schema": {"type": "string"}}
    return body | {"required": True}


def _failures(*statuses: str) -> Json:
    causes = {
        "400": "A record is wrong. Nothing was published.",
        "401": "The token is missing, unknown or revoked.",
        "403": "The token is not for this route or this generator, or Host or Origin names another site.",
        "404": "The id is unknown, on its way, a dead letter, past its retention, or another generator's.",
        "410": "The id has been erased.",
        "413": "The body is over a limit.",
        "503": f"Kafka did not answer within {CONFIRM_SECONDS} seconds. Sending the same again is safe.",
    }
    return {status: _reply(causes[status], _ref("Error")) for status in sorted({*statuses, "401", "403", "503"})}


def _paths() -> Json:
    endings = _list("Decision", "Refused", "Pending")
    wait = {
        "name": "wait",
        "in": "query",
        "description": f"Wait for the decisions: true (or 1) for up to {WAIT_SECONDS} seconds, or a number of seconds.",
        "schema": {"anyOf": [{"type": "boolean"}, {"type": "number", "minimum": 0, "maximum": LONGEST_WAIT_SECONDS}]},
    }
    submit = {
        "operationId": "submitExplanations",
        "summary": "Submit explanations to the gate",
        "description": "For generators, each in its own name, and approvers. While the console is bound to loopback "
        "no token is needed, except to name a generator once any generator has had a token.",
        "security": [{"token": []}, {}],
        "parameters": [wait],
        "requestBody": _body("Explanation"),
        "responses": {
            "200": _reply("With `wait`: the decision, or for a batch each ending in order.", _ref("Decision"), endings),
            "202": _reply("Kafka has them, and not all are decided.", _ref("Accepted"), _ref("Pending"), endings),
            "409": _reply(
                "With `wait`: the id is in use with other content, or by another generator.", _ref("Refused")
            ),
            "410": _reply("The id, or every id of a batch, has been erased.", _ref("Refused"), _ref("Accepted")),
            "422": _reply("With `wait`: it became a dead letter.", _ref("Refused")),
        }
        | _failures("400", "413"),
    }
    decision = {
        "operationId": "getDecision",
        "summary": "Read a decision",
        "description": "For approvers, and for the generator that it names. If it names none, for any generator.",
        "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}],
        "responses": {"200": _reply("The decision, as it is on the topic.", _ref("Decision"))}
        | _failures("404", "410"),
    }
    label = {
        "operationId": "submitLabels",
        "summary": "Submit labels in the name on the token",
        "description": "For raters and approvers. A fail needs a rationale.",
        "requestBody": _body("Label"),
        "responses": {"202": _reply("Kafka has them.", _ref("LabelsAccepted"))} | _failures("400", "413"),
    }
    return {
        "/v1/explanations": {"post": submit},
        "/v1/decisions/{id}": {"get": decision},
        "/v1/labels": {"post": label},
    }


@cache
def document() -> Json:
    models = (Explanation, Label, Decision, Accepted, LabelsAccepted, Pending, Refused, Error)
    _, described = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    schemas = described["$defs"]
    schemas["Label"]["required"].remove("rater")
    return {
        "openapi": "3.1.0",
        "info": {"title": "Jurat", "version": version("jurat")},
        "security": [{"token": []}],
        "paths": _paths(),
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
