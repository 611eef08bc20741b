"""The OpenAPI description of the batch endpoint, made from its types and limits."""

from typing import Any

import msgspec

from reviewpulse_stream.page import analysis


class Cause(msgspec.Struct):
    """Why a request was refused: a stable code, and a sentence for a person."""

    code: str
    message: str


class Failure(msgspec.Struct):
    """The body of every refusal."""

    error: Cause


_REFUSALS = {
    "400": "`bad_request`: the body is not JSON of this shape.",
    "401": "`sign_in`: the token is missing or wrong.",
    "403": "`other_site`: another site's page sent it. `no_token`: page_token must be set.",
    "413": "`too_large`: a limit is passed, and the message says which.",
    "415": "`not_json`: the content type is not application/json.",
    "429": "`busy`: the stream or other batches go first. Wait for Retry-After seconds.",
    "503": "`starting`: the model is not loaded yet. Wait for Retry-After seconds.",
}


def description() -> dict[str, Any]:
    (batch, analysed, failure), schemas = msgspec.json.schema_components(
        (analysis.Batch, analysis.Analysed, Failure), ref_template="#/components/schemas/{name}"
    )
    schemas["Batch"]["properties"]["texts"] |= {
        "maxItems": analysis.MAX_TEXTS,
        "items": {"type": "string", "maxLength": analysis.MAX_TEXT_CHARACTERS},
    }

    def content(schema: dict[str, Any]) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": schema}}}

    operation = {
        "operationId": "analyze",
        "summary": "Analyse a batch of texts with the bundle in service.",
        "description": (
            f"Up to {analysis.MAX_BATCH_CHARACTERS:,} characters in all, in a body of up to "
            f"{analysis.MAX_BODY_BYTES:,} bytes. Nothing is published or counted."
        ),
        "requestBody": {"required": True} | content(batch),
        "responses": {"200": {"description": "The results."} | content(analysed)}
        | {status: {"description": why} | content(failure) for status, why in _REFUSALS.items()},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "ReviewPulse", "version": "1"},
        "servers": [{"url": "."}],
        "security": [{"token": []}, {}],
        "paths": {"/analyze": {"post": operation}},
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
