"""The app in a window of its own, lent by a Chromium browser without its tabs or address bar."""

import os
import shutil
import subprocess
import tempfile
import threading
import time

from fspcs_app.errors import Refused

_BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "microsoft-edge", "brave-browser"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
QUIET_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
)


def find_browser() -> str:
    """The program that `FSPCS_BROWSER` names, or else an installed Chromium, Chrome, Edge or Brave."""
    chosen = os.environ.get("FSPCS_BROWSER")
    found = next(filter(None, map(shutil.which, [chosen] if chosen else _BROWSERS)), None)
    if found is None:
        raise Refused(
            f"{chosen or 'Chromium, Chrome or Edge'}: not found, and --desktop needs it. "
            "Install one, or set FSPCS_BROWSER to its path."
        )
    return found


def show_window(browser: str, url: str, stop: threading.Event) -> None:
    """Return when the user closes the window, or close it once `stop` is set."""
    # With a profile of its own the browser is a new process, which ends with its window.
    with tempfile.TemporaryDirectory(prefix="fspcs-window-", ignore_cleanup_errors=True) as profile:
        flags = (f"--app={url}", f"--user-data-dir={profile}", "--window-size=1440,900", "--no-first-run")
        window = subprocess.Popen(
            [browser, *flags, *QUIET_FLAGS], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while window.poll() is None:
            if stop.is_set():
                window.terminate()
                window.wait()
                return
            time.sleep(0.1)
    if window.returncode and not stop.is_set():  # Ctrl-C in a terminal reaches the browser too.
        raise Refused(f"{browser}: could not show a window. Run without --desktop and open the address.")
