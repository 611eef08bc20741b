"""The schema of the chart's values. Settings and alert names come from their own definitions."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

import msgspec

from reviewpulse_stream.settings import Secret, Settings

Schema = dict[str, Any]

TEXT = {"type": "string"}
NAME = {"type": "string", "minLength": 1}
SWITCH = {"type": "boolean"}
COUNT = {"type": "integer", "minimum": 0}
POSITIVE = {"type": "integer", "minimum": 1}
DURATION = {"type": "string", "pattern": "^([0-9]+[smhdw])+$"}
STRINGS = {"type": "object", "additionalProperties": TEXT}
# The API server knows what these may hold.
OBJECT = {"type": "object"}
OBJECTS = {"type": "array", "items": OBJECT}


def only(**properties: Schema) -> Schema:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def build(alerts: Iterable[str]) -> Schema:
    settings, hidden = {}, ["aws_access_key_id", "aws_secret_access_key", "sasl_username"]
    for field in msgspec.structs.fields(Settings):
        kinds = get_args(field.type)
        if (
            Secret in kinds
            or field.name == "notify"
            or (Path in kinds and field.name.startswith("tls_"))
        ):
            hidden.append(field.name)
        elif field.name != "state_dir":
            settings[field.name] = msgspec.json.schema(field.type, schema_hook=lambda _: NAME)
    # A worker takes 0 as any free port, where no probe would find it.
    settings["port"] |= POSITIVE

    reference = only(name=NAME, key=NAME) | {"required": ["name", "key"]}
    secrets = only() | {"patternProperties": {f"^({'|'.join(hidden)})$": reference}}
    change = only(enabled=SWITCH, labels=STRINGS, annotations=STRINGS, **{"for": DURATION})
    changes = only() | {"patternProperties": {f"^({'|'.join(alerts)})$": change}}
    resources = only(requests=OBJECT, limits=OBJECT)
    return {"$schema": "http://json-schema.org/draft-07/schema#"} | only(
        image=NAME,
        imagePullSecrets=OBJECTS,
        replicas=COUNT,
        settings=only(**settings),
        secrets=secrets,
        storeClaim=TEXT,
        state=only(persistent=SWITCH, size=NAME, storageClass=TEXT),
        resources=resources,
        podSecurityContext=OBJECT,
        serviceAccountName=TEXT,
        podAnnotations=STRINGS,
        nodeSelector=STRINGS,
        tolerations=OBJECTS,
        affinity=OBJECT,
        env=STRINGS,
        volumes=OBJECTS,
        volumeMounts=OBJECTS,
        disruptionBudget=only(enabled=SWITCH, maxUnavailable=COUNT),
        autoscaling=only(enabled=SWITCH, maxReplicas=POSITIVE, lagPerWorker=POSITIVE),
        serviceMonitor=only(
            enabled=SWITCH,
            labels=STRINGS,
            # The rules' shortest window must hold two scrapes.
            interval={"type": "string", "pattern": "^(([1-9]|[1-5][0-9]|60)s|1m)$"},
        ),
        prometheusRule=only(enabled=SWITCH, labels=STRINGS, alerts=changes),
        dashboards=only(enabled=SWITCH, labels=STRINGS),
        retrain=only(
            enabled=SWITCH,
            image=NAME,
            schedule=NAME,
            timeZone=NAME,
            args={"type": "array", "items": TEXT},
            deadlineSeconds=POSITIVE,
            secrets=secrets,
            resources=resources,
        ),
        # Helm passes this to a chart that another includes.
        **{"global": OBJECT},
    )
