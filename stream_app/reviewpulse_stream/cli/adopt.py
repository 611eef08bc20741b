"""`adopt`: a cluster of a report becomes an entry of the user's taxonomy."""

from pathlib import Path
from typing import Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli.options import option
from reviewpulse_stream.cli.output import say

_NEW_FILE = "version = 2\n"


def adopt(
    report: Annotated[Path, typer.Argument(metavar="REPORT.json", help="From `report -o`.")],
    cluster: Annotated[str, typer.Argument(metavar="CLUSTER", help="Such as cluster_1f0c9a2e.")],
    problem_id: Annotated[str, typer.Argument(metavar="ID", help="Such as lid_sticks.")],
    taxonomy: Annotated[Path, option("FILE", "The file to add to, or to start.", "--taxonomy")],
    en: Annotated[str | None, option("NAME", "Its name in English.", "--en")] = None,
    zh: Annotated[str | None, option("NAME", "Its name in Chinese.", "--zh")] = None,
) -> None:
    """Turn a cluster of a report into a problem of your taxonomy, with its phrases as examples."""
    import msgspec

    from reviewpulse.aspects.taxonomy import Taxonomy
    from reviewpulse.reporting.records import Report
    from reviewpulse_stream.cli.writing import open_output

    try:
        problems = msgspec.json.decode(report.read_bytes(), type=Report).problems
    except msgspec.MsgspecError as error:
        raise ReviewPulseError(f"{report} is not the JSON of a report: {error}") from None
    clusters = {problem.id: problem for problem in problems if problem.source == "cluster"}
    if not (found := clusters.get(cluster)):
        listed = ", ".join(f"{each.id} ({each.name})" for each in clusters.values())
        raise ReviewPulseError(f"{report} has no {cluster}; its clusters are: {listed or 'none'}")
    source = taxonomy.read_bytes() if taxonomy.exists() else _NEW_FILE.encode()
    if problem_id in Taxonomy.parse(source, str(taxonomy)).problems:
        raise ReviewPulseError(f"there is a problem {problem_id} already; choose another id")

    def quoted(text: str) -> str:
        """JSON's strings are TOML's too, but for one character."""
        return msgspec.json.encode(text).decode().replace("\x7f", " ")

    fields = {"group": found.group, "en": en or found.name, "zh": zh or found.name}
    lines = [f"{name} = {quoted(value)}" for name, value in fields.items()]
    examples = [f"  {quoted(example)}," for example in found.examples]
    heading = f"[problems.{problem_id if problem_id.isidentifier() else quoted(problem_id)}]"
    source += "\n".join(["", heading, *lines, "examples = [", *examples, "]", ""]).encode()
    Taxonomy.parse(source, str(taxonomy))
    with open_output(taxonomy, []) as stream:
        stream.write(source)
    say(f"Added {problem_id} to {taxonomy}. Analyse with --taxonomy {taxonomy} to count it.")
