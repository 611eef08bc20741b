"""What a user gets from the wheel and the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def lend_compiled_kernels(packages):
    """Spares compiling them again. numba takes its cache if the source's size and time match."""
    checkout = ROOT / "processors"
    for compiled in checkout.rglob("*.nb[ic]"):
        place = compiled.relative_to(checkout)
        source = place.parents[1] / f"{place.name.partition('.')[0]}.py"
        if (checkout / source).exists():
            (packages / place).parent.mkdir(exist_ok=True)
            shutil.copy(compiled, packages / place)
            shutil.copystat(checkout / source, packages / source)


def test_the_wheel_runs_the_demo_without_torch_or_java(tmp_path):
    programs = tmp_path / "venv" / "bin"
    uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 80e6
    uv("venv", "--python", sys.executable, programs.parent)
    uv("pip", "install", "--link-mode", "copy", "--python", programs / "python", wheel)
    (packages,) = programs.parent.glob("lib/*/site-packages")
    assert not (packages / "torch").exists()
    lend_compiled_kernels(packages)

    def reviewpulse(*arguments):
        command = [programs / "reviewpulse", *arguments]
        bare = os.environ | {"PATH": str(programs), "PYTHONPATH": ""}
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
