"""The HTML report, in headless Chromium."""

import re

from browser import Browser
from reports import PRINTABLE, ReportTestCase, report
from support import PROGRAMS, needs, run

CONTRAST_PAIRS = [
    (text, ground)
    for text in ("text", "muted", "focus", "shown", "suspected", "none")
    for ground in ("page", "card", "well")
] + [("on-group", ground) for ground in ("no-group", *(f"group-{n}" for n in range(10)))]


def luminance(color):
    """As WCAG 2 defines it."""
    parts = [int(part, 16) / 255 for part in re.findall(r"\w\w", color)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear))


@needs("chromium")
class Page(ReportTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, *arguments, **settings):
        self.path = self.folder / "report.html"
        report("--force", "-o", self.path, *arguments, status=None)
        self.browser.open(self.path, **settings)
        return self.browser

    def tearDown(self):
        self.assertEqual(self.browser.reported("Runtime.exceptionThrown"), [])

    def requests(self):
        sent = self.browser.reported("Network.requestWillBeSent")
        return [each["request"]["url"] for each in sent if each["request"]["url"] != "data:,"]

    def focused(self):
        return self.browser.evaluate("document.activeElement.textContent")

    def test_contents(self):
        page = self.open("--stats", self.dumps("absent-pe"))
        self.assertRegex(page.texts("h1")[0], "^PE 2 has not joined rocshmem_barrier_all_wg")
        self.assertEqual(
            page.texts(".node b span"), ["PE 2", "rocshmem_barrier_all_wg", "PEs 0-1,3"]
        )
        self.assertEqual(page.texts(".edge title"), ["not joined", "waits in"])
        self.assertEqual(page.texts(".tiles i"), ["0", "1", "2", "3"])
        self.assertEqual(page.texts(".process h3"), ["PE 2"])
        self.assertRegex(page.texts("summary")[0], "hipDeviceSynchronizePEs 0-3 · 16 waves$")
        self.assertCountEqual(page.texts(".end header b"), [f"Group {n}" for n in range(1, 6)])
        self.assertIn("NUM_BARRIER_ALL_WG", page.texts("td"))
        self.assertEqual(self.requests(), [self.path.as_uri()])
        self.assertEqual(page.reported("Log.entryAdded"), [])

    def test_the_policy_refuses_to_fetch(self):
        page = self.open(self.dumps("absent-pe"))
        attempt = """new Promise((done) => {
            document.addEventListener("securitypolicyviolation", (e) => done(e.effectiveDirective));
            fetch("data:,x").then(() => done("fetched"), () => {});
        })"""
        self.assertEqual(page.evaluate(attempt), "connect-src")

    def test_keyboard(self):
        page = self.open(self.dumps("absent-pe"))
        page.press("Tab", "Tab", "Tab", "Enter")
        self.assertEqual((self.focused(), page.texts(".process h3")), ("0", ["PE 0"]))
        page.press("End", "ArrowLeft")
        self.assertEqual(page.texts(".process h3"), ["PE 2"])
        page.press("Tab", "Tab")
        self.assertRegex(
            page.texts(".process p.note")[0], r"^Workgroup \(0,0,0\): .*3 waves in group 4"
        )
        page.evaluate("document.querySelector('.process button').focus()")
        page.press("Enter")
        self.assertCountEqual(page.texts(".end header b"), ["Group 4", "Group 5"])
        page.press("ArrowDown")
        self.assertRegex(self.focused(), "PE 2 · 4 waves$")
        is_open = "document.activeElement.parentElement.open"
        page.press("ArrowRight")
        self.assertTrue(page.evaluate(is_open))
        page.press("ArrowDown", "ArrowLeft")
        self.assertIn("solver_step", self.focused())
        self.assertFalse(page.evaluate(is_open))

    def test_search(self):
        for words, groups in (
            ("DIRECT_barrier", [2, 3]),
            ("direct_barrier pe:3", [3]),
            ("heap+0x28", [5]),
            ("group:1", [1]),
            ("no_such_function", []),
        ):
            page = self.open(self.dumps("absent-pe"))
            page.press("/")
            page.type(words)
            self.assertCountEqual(
                page.texts(".end header b"), [f"Group {n}" for n in groups], words
            )

    def test_both_themes_have_enough_contrast(self):
        grounds = []
        for scheme in ("light", "dark"):
            page = self.open(self.dumps("absent-pe"), scheme=scheme)
            style = "getComputedStyle(document.documentElement)"
            levels = {
                name: luminance(page.evaluate(f"{style}.getPropertyValue('--{name}')"))
                for name in {name for pair in CONTRAST_PAIRS for name in pair}
            }
            for pair in CONTRAST_PAIRS:
                low, high = sorted(levels[name] + 0.05 for name in pair)
                self.assertGreaterEqual(high / low, 4.5, (scheme, pair))
            grounds.append(levels["page"])
        self.assertGreater(grounds[0] - grounds[1], 0.8)

    def test_a_narrow_screen_does_not_scroll_sideways(self):
        page = self.open(self.dumps("absent-pe"), width=380)
        self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), 380)

    def test_hostile_names_stay_text(self):
        page = self.open("--stats", self.hostile_database())
        self.assertEqual(page.texts("h1"), [PRINTABLE])
        self.assertIn(PRINTABLE, page.texts(".frames span"))
        self.assertEqual(page.texts("img, a, red"), [])
        self.assertEqual(self.requests(), [self.path.as_uri()])
        self.assertEqual(page.reported("Log.entryAdded"), [])

    def test_several_jobs(self):
        page = self.open(self.dumps("absent-pe"), self.dumps("team-cycle"))
        page.press("Tab", "ArrowDown")
        self.assertIn("cycle", page.texts("h1")[0])
        self.assertEqual(len(page.texts(".edge")), 4)

    def test_a_large_job_with_gaps(self):
        dumps = self.folder / "dumps"
        dumps.mkdir()
        run(PROGRAMS / "write_waiting_job", dumps, 256, 2, "one")
        next(dumps.glob("pe7_*")).unlink()
        page = self.open(dumps)
        self.assertEqual(len(page.texts(".tiles i")), 256)
        missing = "[...document.querySelectorAll('.missing')].map((tile) => tile.title)"
        self.assertEqual(page.evaluate(missing), ["PE 7 has no dump."])
        self.assertEqual(len(page.texts(".workgroups i")), 2)
        self.assertLess(page.evaluate("document.querySelectorAll('*').length"), 500)
