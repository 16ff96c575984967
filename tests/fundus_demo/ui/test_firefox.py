"""The main path in Firefox. Playwright drives only its own build of that, so Selenium does."""

import re
import shutil
import time

import numpy as np
import pytest

from fundus_demo.core.geometry import Outline
from fundus_demo.measures.segmentation import Segmentation
from tests.fundus_demo.ui.browsing import TO_SCREEN, dice, extreme, headline, table

webdriver = pytest.importorskip("selenium.webdriver")
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

# Firefox cannot be throttled from outside, so the page's own requests are held up or refused.
SLOW_LINK = """const real = fetch;
window.fetch = async (...request) => {
  await new Promise(wake => setTimeout(wake, 400));
  if (window.broken) throw new TypeError("offline");
  return real(...request);
};"""


class Firefox(webdriver.Firefox):
    def until(self, condition):
        return WebDriverWait(self, 30, 0.1).until(lambda _: condition())

    def find(self, selector):
        return self.until(lambda: self.find_element("css selector", selector))

    def reads(self, selector, words):
        return self.until(
            lambda: (
                words in self.execute_script("return document.querySelector(arguments[0])?.textContent ?? ''", selector)
            )
        )

    def drawn(self, part):
        points = self.find(f"[data-part={part}] .line").get_dom_attribute("points")
        return Outline(np.array(re.split("[ ,]", points), float).reshape(-1, 2))

    def stroke(self, *points):
        svg, mouse = self.find("fundus-editor svg"), webdriver.ActionChains(self, duration=0)
        places = self.execute_script(f"return ({TO_SCREEN})(...arguments)", svg, np.array(points).tolist())
        for at, place in enumerate(places):
            mouse.w3c_actions.pointer_action.move_to_location(*map(round, place))
            if at == 0:
                mouse.click_and_hold()
        mouse.release().perform()

    def press(self, key):
        webdriver.ActionChains(self).send_keys(key).perform()


@pytest.fixture
def firefox(tmp_path):
    if not (driver := shutil.which("geckodriver")):
        pytest.skip("needs Firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    with Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(1440, 1200)
        yield browser


def test_an_upload_is_measured_and_outlasts_a_reload(firefox, address, example, reading):
    firefox.get(address)
    firefox.find("input[type=text]").send_keys("ada")
    firefox.find("input[type=password]").send_keys("her word", webdriver.Keys.ENTER)
    firefox.find("#one input[type=file]").send_keys(str(example))
    firefox.reads("#one h2", headline(reading.vcdr))
    firefox.refresh()
    firefox.reads("#one h2", headline(reading.vcdr))
    firefox.find("#one [data-does=edit]").click()
    handle = firefox.find("[data-part=cup] [data-handle=top]")
    assert handle.rect["width"] > 8
    firefox.execute_script("arguments[0].focus()", handle)
    firefox.press(webdriver.Keys.ARROW_UP)
    firefox.reads("#one h2", "(corrected)")
    assert firefox.drawn("cup").box.top < reading.combined.cup.box.top


def test_a_review_on_a_slow_and_broken_link(firefox, reviewing, make_study, ellipse, tmp_path):
    with reviewing(make_study("abcde"), None) as address:
        firefox.get(address)
        firefox.reads(".tally", "0 of 5 done")
        firefox.find("[aria-label=Sort]").click()
        firefox.find("[role=option][aria-label='By name']").click()
        firefox.reads("fundus-photograph:not([aria-busy]) .name", "a.png")
        firefox.execute_script("window.eval(arguments[0])", SLOW_LINK)
        if not firefox.find(".tools").is_displayed():  # without a screen, it has no mouse
            firefox.find("[data-does=edit]").click()
        for side, by in (("top", [0, -7]), ("bottom", [0, 7])):
            start = extreme(firefox.drawn("cup"), side)
            firefox.stroke(start, start + by)
        dragged = Segmentation(1, 1, firefox.drawn("disc"), firefox.drawn("cup")).vcdr
        firefox.press("a")
        firefox.reads("fundus-photograph:not([aria-busy]) .name", "b.png")
        time.sleep(0.3)
        firefox.press("r")
        firefox.reads("fundus-photograph:not([aria-busy]) .name", "c.png")

        firefox.execute_script("window.broken = true")
        firefox.find("button[data-to=cup]").click()
        firefox.stroke(*(cup := ellipse(*firefox.drawn("disc").centre, 20, 24)).points[::4])
        assert dice(firefox.drawn("cup"), cup) > 0.97
        firefox.reads("#notices", "No connection")
        firefox.refresh()
        firefox.reads("fundus-photograph h2", "(corrected)")
        assert dice(firefox.drawn("cup"), cup) > 0.97
        firefox.find(".exports button").click()
        saved = tmp_path / "results.csv"
        rows = firefox.until(lambda: saved.exists() and table(saved.read_bytes()))
    assert [row["decision"] for row in rows.values()] == ["corrected", "rejected", "corrected", "", ""]
    assert float(rows["a.png"]["vcdr"]) == pytest.approx(dragged, abs=1e-3)
    assert dragged > float(rows["a.png"]["vcdr_model"]) + 0.15
