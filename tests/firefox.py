"""Debian's Firefox, driven over WebDriver BiDi. Playwright can drive only its own build."""

import asyncio
import json
import subprocess
import time
from contextlib import asynccontextmanager

import aiohttp

from tests.integration.broker import free_port
from tests.programs import program

PATIENCE_SECONDS = 120
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "intl.accept_languages": "en-GB",
}


class Tab:
    """One tab. Elements are named by CSS selectors, and are waited for."""

    def __init__(self, socket):
        self._socket, self.context, self.errors = socket, None, []

    async def call(self, method, **params):
        await self._socket.send_json({"id": 1, "method": method, "params": params})
        while (reply := await self._socket.receive_json(timeout=PATIENCE_SECONDS))[
            "type"
        ] == "event":
            if reply["params"].get("type") == "javascript":
                self.errors.append(reply["params"]["text"])
        return reply.get("result")

    async def goto(self, url):
        assert await self.call("browsingContext.navigate", context=self.context, url=url)

    async def find(self, selector, text=""):
        expression = f"""[...document.querySelectorAll({json.dumps(selector)})]
            .find((one) => one.checkVisibility() && one.textContent.includes({json.dumps(text)}))"""
        deadline, target = time.monotonic() + PATIENCE_SECONDS, {"context": self.context}
        while time.monotonic() < deadline:
            reply = await self.call(
                "script.evaluate", expression=expression, target=target, awaitPromise=False
            )
            if node := (reply or {}).get("result", {}).get("sharedId"):
                return node
            await asyncio.sleep(0.2)
        raise AssertionError(f"no {selector} with {text!r}; script errors: {self.errors}")

    async def click(self, selector, text=""):
        origin = {"type": "element", "element": {"sharedId": await self.find(selector, text)}}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        await self._perform("pointer", [move, *presses])

    async def type(self, text):
        """A new line presses Enter."""
        keys = text.replace("\n", "\ue007")
        presses = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        await self._perform("key", presses)

    async def _perform(self, device, actions):
        sources = [{"type": device, "id": device, "actions": actions}]
        await self.call("input.performActions", context=self.context, actions=sources)


@asynccontextmanager
async def firefox(profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(v)});" for name, v in OFFLINE.items())
    (profile / "user.js").write_text("\n".join(lines))
    port = free_port()
    options = "--headless", "--no-remote", "--profile", profile, f"--remote-debugging-port={port}"
    process = await asyncio.create_subprocess_exec(
        program("firefox-esr"), *options, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    try:
        while b"BiDi listening" not in (line := await process.stderr.readline()):
            assert line, "Firefox ended as it started"
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"ws://127.0.0.1:{port}/session") as socket,
        ):
            tab = Tab(socket)
            assert await tab.call("session.new", capabilities={})
            tab.context = (await tab.call("browsingContext.getTree"))["contexts"][0]["context"]
            await tab.call("session.subscribe", events=["log.entryAdded"])
            size = {"width": 1280, "height": 1600}
            await tab.call("browsingContext.setViewport", context=tab.context, viewport=size)
            yield tab
    finally:
        process.terminate()
        await process.communicate()
