"""Drives headless Chromium over its DevTools pipe, which needs no driver and opens no port."""

import atexit
import functools
import json
import os
import select
import shutil
import subprocess
import tempfile
import unittest

# Only a browser that hangs can take this long.
PATIENCE_SECONDS = 120
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    # The sandbox cannot start as root or in a container. The only page is the test's own.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
]
# Chromium takes commands on descriptor 3 and answers on 4.
LAUNCH = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null'
SHIFT = 8
AFTER_NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    def __init__(self):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        if program is None:
            raise unittest.SkipTest("Chromium is not installed")
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.process = subprocess.Popen(
            ["sh", "-c", LAUNCH, "sh", program, *FLAGS, f"--user-data-dir={self.profile.name}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.unread = b""
        self.last_id = 0
        self.events = []

    def close(self):
        """Chromium exits when its pipe is closed."""
        self.process.communicate(timeout=PATIENCE_SECONDS)
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)
            chunk = os.read(self.process.stdout.fileno(), 1 << 20) if ready else b""
            if not chunk:
                raise AssertionError("Chromium stopped answering")
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, session=None, **params):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params}
        if session is not None:
            command["sessionId"] = session
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.last_id:
            pass
        if "error" in message:
            raise AssertionError(f"{method}: {message['error']}")
        return message["result"]


@functools.cache
def shared_browser():
    browser = Browser()
    atexit.register(browser.close)
    return browser


class Page:
    """A tab with a local file in it. Input is real mouse and key events, as from a user."""

    def __init__(self, browser, path, width=1440, height=1400):
        self.browser = browser
        self.url = path.as_uri()
        self.target = browser.call("Target.createTarget", url="about:blank")["targetId"]
        attached = browser.call("Target.attachToTarget", targetId=self.target, flatten=True)
        self.session = attached["sessionId"]
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.resize(width, height)
        self.call("Page.navigate", url=self.url)
        while not self.events("Page.loadEventFired"):
            browser.receive()
        self.settle()

    def close(self):
        self.browser.call("Target.closeTarget", targetId=self.target)

    def call(self, method, **params):
        return self.browser.call(method, self.session, **params)

    def events(self, method):
        own = (event for event in self.browser.events if event.get("sessionId") == self.session)
        return [event["params"] for event in own if event["method"] == method]

    def requests(self):
        """The addresses asked for, other than the page's own and inline data."""
        urls = (event["request"]["url"] for event in self.events("Network.requestWillBeSent"))
        return [url for url in urls if url != self.url and not url.startswith("data:")]

    def complaints(self):
        """Exceptions, console messages, refusals by the page's policy, and dialogs."""
        methods = [
            "Runtime.exceptionThrown",
            "Runtime.consoleAPICalled",
            "Log.entryAdded",
            "Page.javascriptDialogOpening",
        ]
        return [event for method in methods for event in self.events(method)]

    def evaluate(self, expression):
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in reply:
            raise AssertionError(f"{expression}: {reply['exceptionDetails']}")
        return reply["result"].get("value")

    def settle(self):
        self.evaluate(AFTER_NEXT_FRAME)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    def get(self, selector, attribute):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).{attribute}")

    def get_all(self, selector, attribute):
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"Array.from({nodes}, (node) => node.{attribute})")

    def text(self, selector):
        return self.get(selector, "innerText")

    def point(self, selector, right=0.5, down=0.5):
        """The place that is those fractions of the way across and down the element."""
        self.get(selector, "scrollIntoView({block: 'nearest'})")
        box = self.get(selector, "getBoundingClientRect().toJSON()")
        return {"x": box["x"] + right * box["width"], "y": box["y"] + down * box["height"]}

    def mouse(self, kind, point, **params):
        self.call("Input.dispatchMouseEvent", type=kind, **point, **params)
        self.settle()

    def hover(self, point):
        self.mouse("mouseMoved", point)

    def drag(self, start, end, modifiers=0):
        held = {"button": "left", "modifiers": modifiers}
        self.hover(start)
        self.mouse("mousePressed", start, **held, buttons=1, clickCount=1)
        self.mouse("mouseMoved", end, **held, buttons=1)
        self.mouse("mouseReleased", end, **held, clickCount=1)

    def click(self, point, modifiers=0):
        self.drag(point, point, modifiers)

    def wheel(self, point, distance):
        self.hover(point)
        self.mouse("mouseWheel", point, deltaX=0, deltaY=distance)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)
        self.settle()

    def choose(self, selector, index):
        self.get(selector, f"selectedIndex = {index}")
        self.get(selector, "dispatchEvent(new Event('change'))")
        self.settle()
