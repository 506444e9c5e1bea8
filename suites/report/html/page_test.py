"""What a reader sees in Chromium. ci/checks/page runs this beside the pages that it has made."""

import json
import re
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

DESKTOP, PHONE, PAPER = 1200, 360, 720
SCREEN_HEIGHT = 800
PAGES = ["one", "markup", "texts", "released", "certificate/certificate"]

# WCAG's contrast ratio, at its lowest over all text.
LEAST_CONTRAST = """
const channels = color => color.match(/[\\d.]+/g).map(Number);
const linear = v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4;
const light = color => [0.2126, 0.7152, 0.0722].reduce(
  (sum, weight, i) => sum + weight * linear(channels(color)[i] / 255), 0.05);
const behind = e => {
  const color = getComputedStyle(e).backgroundColor;
  return channels(color)[3] === 0 ? behind(e.parentElement) : color;
};
const shown = [...document.querySelectorAll('body *')].filter(e => e.checkVisibility());
return Math.min(...shown.map(e => {
  const ratio = light(getComputedStyle(e).color) / light(behind(e));
  return Math.max(ratio, 1 / ratio);
}));
"""


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        for flag in ["headless", "no-sandbox", "disable-gpu", "disable-background-networking"]:
            options.add_argument(flag)
        cls.browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def show(self, name, width=DESKTOP, media="screen", scheme="light"):
        self.resize(width)
        self.browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia",
            {"media": media, "features": [{"name": "prefers-color-scheme", "value": scheme}]},
        )
        self.browser.get(Path(f"{name}.html").resolve().as_uri())

    def resize(self, width):
        self.browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": SCREEN_HEIGHT, "deviceScaleFactor": 1, "mobile": False},
        )

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.browser.execute_script(script, selector)

    def seen(self, selector):
        """The text of those that are not folded away."""
        texts = self.each(selector, "e.checkVisibility() ? e.innerText : null")
        return [text.replace("\xa0", " ") for text in texts if text is not None]

    def unfold(self):
        self.each("details", "e.open = true")

    def screens(self):
        return self.each("html", "e.scrollHeight")[0] / SCREEN_HEIGHT

    def overflow(self):
        return self.each("html", "e.scrollWidth - e.clientWidth")[0]

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def test_failures_come_first_and_only_what_failed_is_unfolded(self):
        report = json.loads(Path("all.json").read_text())
        cells = [cell for variant in report["variants"] for cell in variant["results"]]
        failed = {cell["op"] for cell in cells if cell["failed"]}
        self.show("all", PHONE)
        self.assertEqual(
            self.seen("h2"),
            ["Failures", "Results", "Unsupported", "Coverage", "Variants"],
        )
        self.assertEqual(self.seen("nav a"), self.seen("h2"))
        self.assertEqual(set(self.seen(".index a")), failed)
        self.assertEqual(len(self.seen(".failure > summary")), len(report["failures"]))
        self.assertEqual(len(self.seen(".replay")), 1)

        families = self.each("#Results > details", "[e.querySelector('.badge').innerText, e.open]")
        self.assertGreater(len(families), 10)
        opened = [is_open for _, is_open in families]
        self.assertEqual(opened, [word in ("failed", "inconclusive") for word, _ in families])
        self.assertEqual(opened, sorted(opened, reverse=True))
        self.assertIn(False, opened)
        ops = [
            line.split()[:2]
            for line in self.seen("#Results > details > details > summary:has(.name)")
        ]
        self.assertEqual({op for op, word in ops if word != "inconclusive"}, failed)
        self.assertEqual(self.seen("section:not(#Failures) table"), [])

        self.unfold()
        self.assertCountEqual(self.seen("#Results span.name"), {cell["op"] for cell in cells})
        self.assertIn("not written yet", self.seen("#Results td"))
        self.assertTrue(self.seen("#Coverage td"))
        self.assertEqual(self.overflow(), 0)

    def test_results_are_in_words_and_never_rates(self):
        self.show("all")
        results = " ".join(self.each("#Results, #Coverage, #Variants summary", "e.textContent"))
        self.assertRegex(results, r"catches errors of 1 part in [\d.]+ million")
        self.assertEqual(re.findall(r"\d%|\d of \d", results), [])

    def test_every_op_takes_a_few_screens(self):
        for name, desktop, phone in [("all", 3.5, 5), ("ruined", 7, 14)]:
            self.show(name)
            self.assertLess(self.screens(), desktop, name)
            self.resize(PHONE)
            self.assertLess(self.screens(), phone, name)
            self.assertEqual(self.overflow(), 0, name)

    def test_a_single_failure_and_op_are_open(self):
        self.show("one")
        self.assertEqual(self.seen(".index"), [])
        self.assertRegex(self.seen(".replay")[0], "^opcert replay 'conv2d")
        self.assertTrue(self.seen(".values td.bad"))
        self.assertGreater(max(self.each("svg path", "e.getBBox().width")), 0)
        self.assertIn("f32", self.seen("#Results td"))

    def test_a_failure_has_the_rows_of_the_terminal(self):
        self.show("rare")
        rows = dict(zip(self.seen(".cause dt"), self.seen(".cause dd"), strict=True))
        printed = Path("rare.txt").read_text()
        for label in ["worst", "worst in", "flaky", "where", "needs", "note"]:
            self.assertIn(f"  {label:<9} {rows[label]}\n", printed)

    def test_no_page_is_wider_than_a_phone_or_has_more_than_markup(self):
        for name in PAGES:
            with self.subTest(name):
                self.show(name, PHONE)
                self.assertEqual(self.overflow(), 0)
                self.unfold()
                self.assertEqual(self.overflow(), 0)
                self.assertEqual(self.each("script, link, img, [src]", "e.outerHTML"), [])
                self.assertNotIn(
                    None, self.each("a", "document.getElementById(e.hash.slice(1))?.id")
                )

    def test_text_stays_text(self):
        self.show("markup")
        self.assertEqual(self.browser.title, "FAIL: opcert: quick")
        self.assertIn("<script>document.title", self.seen(".failure > summary")[0])
        self.show("texts")
        text = json.loads(Path("texts.json").read_text())["suite"]
        self.assertEqual(self.seen("#Results span.name"), [text])
        self.assertEqual(self.seen(".replay")[0], text)

    def test_keys_lead_from_the_index_to_a_folded_failure(self):
        self.show("ruined")
        last = self.browser.find_elements(By.CSS_SELECTOR, ".index a")[-1]
        op = last.text
        self.assertNotIn(op, self.seen(".failure[open] > summary b"))
        last.send_keys(Keys.ENTER)
        self.assertIn(op, self.seen(".failure[open] > summary b"))
        (top,) = self.each(".failure:has(:target)", "e.getBoundingClientRect().top")
        self.assertTrue(0 <= top < SCREEN_HEIGHT / 2, top)

    def test_keys_fold_a_family_and_open_an_op(self):
        self.show("all")
        self.browser.find_element(By.LINK_TEXT, "Results").send_keys(Keys.ENTER)
        self.press(Keys.TAB, Keys.ENTER)
        self.assertFalse(self.each("#Results > details", "e.open")[0])
        self.press(Keys.ENTER, Keys.TAB, Keys.ENTER, Keys.TAB)
        self.assertRegex(self.browser.switch_to.active_element.text, r"^\d+ causes? of failure$")

    def test_text_stands_out_in_light_and_dark(self):
        papers = set()
        for scheme in ["light", "dark"]:
            self.show("one", scheme=scheme)
            self.unfold()
            self.assertGreaterEqual(self.browser.execute_script(LEAST_CONTRAST), 4.5, scheme)
            papers.update(self.each("body", "getComputedStyle(e).backgroundColor"))
        self.assertEqual(len(papers), 2)

    def test_print_is_on_white_with_every_failure_whole(self):
        self.show("all", PAPER, media="print", scheme="dark")
        self.assertEqual(
            self.each("body", "getComputedStyle(e).backgroundColor"), ["rgb(255, 255, 255)"]
        )
        self.assertEqual(len(self.seen(".replay")), len(self.each(".failure", "1")))
        self.assertEqual(self.overflow(), 0)


if __name__ == "__main__":
    unittest.main()
