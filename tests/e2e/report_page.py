"""The page of the HTML report and of the mirror's queue, in headless Chromium."""

from contextlib import contextmanager

import pytest
from selenium.common import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from bench import browser


class Page:
    def __init__(self, chromium):
        self.chromium = chromium

    def all(self, selector):
        return self.chromium.find_elements("css selector", selector)

    def one(self, selector):
        return self.chromium.find_element("css selector", selector)

    def run(self, script, *arguments):
        return self.chromium.execute_script(script, *arguments)

    def box(self, selector):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", self.one(selector))

    def queue(self):
        return self.run("return [...document.querySelectorAll('.row b')].map((name) => name.textContent)")

    def press(self, keys):
        ActionChains(self.chromium).send_keys(keys).perform()

    def wait_for(self, condition):
        redrawn = (NoSuchElementException, StaleElementReferenceException)
        WebDriverWait(self.chromium, 60, 0.05, redrawn).until(lambda _: condition())

    def wait_for_text(self, selector, text):
        self.wait_for(lambda: text in self.one(selector).text)

    @contextmanager
    def emulating(self, command, settings, reset):
        self.chromium.execute_cdp_cmd(f"Emulation.{command}", settings)
        try:
            yield
        finally:
            self.chromium.execute_cdp_cmd(f"Emulation.{command}", reset)

    def window(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 0, "mobile": False}
        return self.emulating("setDeviceMetricsOverride", size, size | {"width": 0, "height": 0})

    def paper(self):
        return self.emulating("setEmulatedMedia", {"media": "print"}, {"media": ""})

    def choose(self, title):
        self.all(".row")[self.queue().index(title)].click()
        self.wait_for(lambda: title in self.one("main").text)


@pytest.fixture(scope="module")
def chromium():
    with browser.start() as started:
        yield started
