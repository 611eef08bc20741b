"""What a user gets from the wheel and the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def test_the_wheel_runs_the_demo_without_torch_or_java(tmp_path):
    programs = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "build", "-w", "-o", tmp_path, ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([programs / "pip", "install", "-q", wheel], check=True)
    assert not list(programs.parent.glob("lib/*/site-packages/torch"))

    def reviewpulse(*arguments):
        command, bare = [programs / "reviewpulse", *arguments], os.environ | {"PATH": str(programs)}
        return subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)

    demo = reviewpulse("demo", "--once")
    assert demo.returncode == 0, demo.stderr
    assert re.search("aurora-phone.*battery", demo.stdout)
    assert "needs the train extra" in reviewpulse("train", "a.jsonl", "-o", "model").stderr


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/analysis.md"])
def test_the_python_example_runs(page, capsys):
    (example,) = re.findall(
        r"```python\n(from reviewpulse .*?)```", (ROOT / page).read_text(), re.S
    )
    exec(example, {})
    assert "续航 太差 battery -0.9" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
