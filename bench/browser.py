"""Starts the installed Chromium, headless, for the tests and the benchmark of the HTML report."""

import os
import shutil

from selenium.webdriver import Chrome, ChromeOptions, ChromeService

OFFLINE_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
)


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise FileNotFoundError(f"{name} is not on the PATH: install the packages in tests/apt-packages.txt")
    return path


def start() -> Chrome:
    options = ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1360,900", *OFFLINE_FLAGS):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root without it
    options.accept_insecure_certs = True  # the tests' proxy has a certificate of their own making
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return Chrome(options, ChromeService(program("chromedriver")))
