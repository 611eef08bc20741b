"""The `reviewpulse` command. Each module here imports heavy things inside its functions."""

import gc
import io
import logging
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli.output import NoticeHandler, quiet_libraries, say

COMMANDS: dict[str, str] = {
    "demo": "demo",
    "report": "report",
    "analyze": "analyze",
    "aggregate": "aggregate",
    "topics": "topics",
    "run": "run",
    "send": "send",
    "alerts": "alerts",
    "check": "check",
    "configure": "configure",
    "dead_letters": "dead_letters",
    "train": "training",
    "evaluate": "training",
    "uncertain": "uncertain",
    "publish": "publishing",
    "rollback": "publishing",
    "history": "publishing",
    "retrain": "retraining",
    "taxonomy": "taxonomy",
    "unknown": "taxonomy",
    "adopt": "adopt",
    "associations": "topics",
}
"""Each command's function, by the module that holds it, in the order of the help."""


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("reviewpulse", version("reviewpulse"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Aspect sentiment, topics and aggregates for product reviews. Start with `demo`."""


def build_app() -> typer.Typer:
    # Plain help starts fastest, and a plain traceback shows no variables, which hold reviews.
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for function, module in COMMANDS.items():
        app.command()(getattr(import_module(f"{__name__}.{module}"), function))
    return app


def main() -> None:
    # A batch makes many short-lived objects and no cycles, so frequent collections find nothing.
    gc.set_threshold(100_000)
    # Otherwise each copy of OpenBLAS spins on every core when it loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show every review.
    quiet_libraries()
    intake_log = logging.getLogger("reviewpulse.intake")
    intake_log.addHandler(NoticeHandler())
    intake_log.propagate = False
    try:
        build_app()(prog_name="reviewpulse")
    except ReviewPulseError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        sys.exit(1)
    finally:
        # Spares the collection at exit, a tenth of a second. Torch would report leaks for it.
        if "torch" not in sys.modules:
            gc.freeze()
