"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewpulse.errors import ReviewPulseError

if TYPE_CHECKING:
    from reviewpulse_stream.settings import Settings


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


_KINDS = "JSON Lines, JSON, CSV, TSV, xlsx, Parquet or one review a line, gzipped or not."
_FILES = typer.Argument(metavar="FILE", help=f"{_KINDS} - is standard input.", show_default=False)

Files = Annotated[list[Path], _FILES]
OptionalFiles = Annotated[list[Path] | None, _FILES]
Output = Annotated[
    Path | None,
    option("OUT", "JSON Lines, or by its name a .csv, .xlsx or .parquet table.", "-o", "--output"),
]
Config = Annotated[Path | None, option("FILE", "A TOML file of settings.", "--config")]
Broker = Annotated[str | None, option("HOST:PORT", "The Kafka cluster.", "--broker")]
Model = Annotated[Path | None, option("DIR", "A model bundle in place of the starter.", "--model")]
WorkersModel = Annotated[
    Path | None, option("DIR", "The workers' --model, if they have one.", "--model")
]
Taxonomy = Annotated[Path | None, option("FILE", "Your own groups and problems.", "--taxonomy")]
Effort = Annotated[
    str | None, option("careful|fast", "How closely to read. The default is fast.", "--effort")
]
Store = Annotated[
    str | None,
    option("URL", "Where published bundles are: a folder, or s3://BUCKET/PATH.", "--store"),
]
Fields = Annotated[
    list[str] | None,
    option("FIELD=PATH", "Where a field is, such as text=review.body. Repeatable.", "--field"),
]
Encoding = Annotated[
    str | None,
    option("NAME", "The input's encoding, such as big5, if it is misread.", "--encoding"),
]
Timezone = Annotated[
    str | None, option("ZONE", "The zone of local times, such as Asia/Shanghai.", "--timezone")
]
RatingScale = Annotated[int, typer.Option(metavar="N", min=2, help="The best possible rating.")]
TimeFormat = Annotated[
    str | None, option("PATTERN", "How dates are written, such as %d/%m/%Y.", "--time-format")
]

ANALYSIS = {"model": Model, "taxonomy": Taxonomy, "effort": Effort}
"""The options of every command that analyses reviews, by the setting that each gives."""
FILE_INPUT = {
    "fields": Fields,
    "encoding": Encoding,
    "timezone": Timezone,
    "time_format": TimeFormat,
}
"""Those of every command that reads files of reviews."""

Command = Callable[..., None]


def with_settings(**shared: Any) -> Callable[[Command], Command]:
    """Adds these options and --config to a command, and calls it with the `settings` they give.

    The command gets an option's own value too, if it has a parameter of that name.
    """
    shared["config"] = Config

    def decorate(command: Command) -> Command:
        own = dict(inspect.signature(command).parameters)
        del own["settings"]
        added = {
            name: Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for name, option in shared.items()
            if name not in own
        }

        @wraps(command)
        def run(**given: Any) -> None:
            settings = settings_from(**{name: given[name] for name in shared})
            command(settings, **{name: given[name] for name in own})

        # Typer makes the command line from these two.
        parameters = own | added
        run.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
        run.__annotations__ = {name: each.annotation for name, each in parameters.items()}
        return run

    return decorate


def settings_from(
    config: Path | None, fields: list[str] | None = None, **options: Any
) -> "Settings":
    """Settings from options, then the environment, then the file. None is an option not given."""
    from msgspec.structs import replace

    from reviewpulse.bundle.store import locate
    from reviewpulse.intake.fields import ATTRIBUTE, FIELDS
    from reviewpulse_stream.settings import load_settings

    attributes = []
    for mapping in fields or []:
        field, equals, path = mapping.partition("=")
        if equals and (field.startswith(ATTRIBUTE) or ATTRIBUTE + field in FIELDS):
            attributes.append(mapping.removeprefix(ATTRIBUTE))
        elif equals and field in FIELDS:
            options[f"{field}_field"] = path
        else:
            names = ", ".join(name.removeprefix(ATTRIBUTE) for name in FIELDS)
            raise ReviewPulseError(
                f"--field {mapping}: expected FIELD=PATH, where FIELD is one of {names}, "
                "or attributes.NAME for an attribute of your own"
            )
    given = {name: value for name, value in options.items() if value is not None}
    settings = load_settings(config, **given)
    if attributes:
        settings = replace(settings, attribute_fields=(*settings.attribute_fields, *attributes))
    if settings.store:
        locate(settings.store)  # A password in it is refused before any command can show it.
    return settings
