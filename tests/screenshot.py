"""Takes docs/page.png from the demo: python -m tests.screenshot. It needs a Chinese font."""

import subprocess
import sys
from pathlib import Path

from tests.browser import chromium
from tests.integration.broker import free_port

PICTURE = Path(__file__).parents[1] / "docs" / "page.png"

if __name__ == "__main__":
    port = free_port()
    command = [sys.executable, "-m", "reviewpulse_stream", "demo", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
        try:
            assert any("Ctrl-C" in line for line in demo.stderr), "the demo failed"
            with chromium() as browser:
                page = browser.new_page(viewport={"width": 1280, "height": 946}, timezone_id="UTC")
                page.goto(f"http://127.0.0.1:{port}/")
                page.locator(".problems blockquote").first.wait_for()
                page.locator(".skeleton").first.wait_for(state="detached")
                # An alert's counts are revised about a minute after it fires.
                page.wait_for_timeout(75_000)
                page.screenshot(path=PICTURE)
        finally:
            demo.terminate()
