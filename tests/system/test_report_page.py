"""The HTML report, in headless Chromium."""

import random
import re

from browser import Browser
from reports import PRINTABLE, ReportTestCase, report
from support import PROGRAMS, SOURCE, needs, query, run

CONTRAST_PAIRS = [
    (text, ground)
    for text in ("text", "muted", "focus", "shown", "suspected", "none")
    for ground in ("page", "card", "well")
] + [("on-group", ground) for ground in ("no-group", *(f"group-{n}" for n in range(10)))]


GRAPH_GEOMETRY = """(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const overlap = (a, b, by) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > by
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > by;
  const card = box(document.querySelector(".graph").parentElement), faults = [];
  const labels = all(".node, .direct");
  for (const label of labels) {
    const {left, right} = box(label);
    if (left < card.left || right > card.right) faults.push(["outside", label.textContent]);
    if (labels.some((other) => other !== label && overlap(box(label), box(other), 1)))
      faults.push(["collides", label.textContent]);
  }
  for (const part of all(".node, .node *, .direct"))
    if (part.scrollWidth > part.clientWidth + 1) faults.push(["clipped", part.textContent]);
  const edges = all(".edge").map((edge) => {
    const ends = [edge.dataset.from, edge.dataset.to];
    for (const id of ends)
      if (!overlap(box(edge), box(all(`.node[data-id="${id}"]`)[0]), -1))
        faults.push(["loose", id]);
    return ends;
  });
  return {faults, edges};
})()"""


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

    def groups(self):
        titles = self.browser.texts(".end header b")
        return [int(title.split()[1]) for title in titles if title.startswith("Group")]

    def seen(self, selector):
        """The text of what is not hidden, as it would be copied."""
        return self.browser.evaluate(f"""[...document.querySelectorAll({selector!r})]
            .filter((element) => element.checkVisibility())
            .map((part) => (getSelection().selectAllChildren(part), `${{getSelection()}}`))""")

    def search(self, text):
        self.browser.evaluate("document.getElementById('search').select()")
        self.browser.type(text)

    def go(self, action):
        self.browser.evaluate(
            f"new Promise((done) => (addEventListener('popstate', () => done()), {action}))"
        )

    def choose_pe(self, pe):
        self.browser.evaluate(f"document.querySelectorAll('.tiles i')[{pe}].focus()")

    def with_graph(self, pe_count, edges):
        """A database whose graph has a node for each PE, and these edges between PEs."""
        dumps = self.kept / f"waiting-{pe_count}"
        if not dumps.exists():
            dumps.mkdir()
            run(PROGRAMS / "write_waiting_job", dumps, pe_count, 1, "one")
        reason = "in a_collective_with_a_long_name on a team of PEs 0 to 127 in steps of 127"
        rows = ",".join(f"({a + 1}, {b + 1}, 'shown', '{reason}')" for a, b in edges)
        return self.database(
            dumps,
            f"""DELETE FROM graph_nodes; DELETE FROM graph_edges;
            INSERT INTO graph_nodes (node_id, round_id, kind, label, process_count, snapshot_id,
              is_root) SELECT pe + 1, 1, 'pes', label, 1, snapshot_id, 0 FROM activities;
            UPDATE graph_members SET node_id = (SELECT pe + 1 FROM snapshots s
              WHERE s.snapshot_id = graph_members.snapshot_id);
            INSERT INTO graph_edges (waiter, awaited, certainty, reason) VALUES {rows}""",
        )

    def drawn_edges(self):
        """Checks that the graph fits, and that each line touches both its nodes."""
        found = self.browser.evaluate(GRAPH_GEOMETRY)
        self.assertEqual(found["faults"], [])
        return found["edges"]

    def test_contents(self):
        page = self.open("--stats", self.dumps("absent-pe"))
        self.assertRegex(page.texts("h1")[0], "^PE 2 has not joined rocshmem_barrier_all_wg")
        self.assertEqual(
            page.texts(".node b span"), ["PE 2", "rocshmem_barrier_all_wg", "PEs 0-1,3"]
        )
        self.assertEqual(page.texts(".edge"), ["not joined", "waits in"])
        self.assertEqual(page.texts(".tiles i"), ["0", "1", "2", "3"])
        self.assertEqual(page.texts(".process h3"), ["PE 2"])
        self.assertRegex(page.texts("summary")[0], "hipDeviceSynchronize PEs 0-3 · 16 waves$")
        self.assertCountEqual(self.groups(), range(1, 6))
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
        self.assertCountEqual(self.groups(), [4, 5])
        page.press("ArrowDown")
        self.assertRegex(self.focused(), "PE 2 · 4 waves$")
        is_open = "document.activeElement.parentElement.open"
        page.press("ArrowRight")
        self.assertTrue(page.evaluate(is_open))
        page.press("ArrowDown", "ArrowLeft")
        self.assertIn("solver_step", self.focused())
        self.assertFalse(page.evaluate(is_open))

    def test_search(self):
        page = self.open(self.dumps("absent-pe"))
        page.press("/")
        self.assertEqual(page.evaluate("document.activeElement.id"), "search")
        for words, groups in (
            ("DIRECT_barrier", [2, 3]),
            ("direct_barrier pe:3", [3]),
            ("PE 2", [4, 5]),
            ("rank 0", [1, 2]),
            ("PEs 1,3", [1, 3]),
            ("heap+0x28", [5]),
            ("heap+0x28 >= 7", [5]),
            ("barrier_sync[0] == 1", [3]),
            ("wait_for_halo at shmem.hip:15", [4]),
            ("group:1", [1]),
            ("Group 5", [5]),
            ("no_such_function", []),
        ):
            self.search(words)
            self.assertCountEqual(self.groups(), groups, words)

    def test_a_pe_shows_its_own_words(self):
        dumps = self.dumps("ring-reduction", "--pes", "16")
        (row,) = query("SELECT name, awaited FROM waits WHERE pe = 14", dumps)
        own = [f"{row['name']} == {row['awaited']}"]
        page = self.open(dumps)
        self.choose_pe(14)
        self.assertEqual(page.texts(".process .wait code"), own)
        page.evaluate("document.querySelector('.process button').click()")
        self.assertEqual(page.texts(".tree .wait code"), own)
        self.search(own[0])
        self.assertRegex(page.texts(".end header")[0], "PE 14 ·")

    def test_a_merged_frame_says_whose_each_line_is(self):
        page = self.open(self.dumps("never-launched"))
        (merged,) = [text for text in page.texts(".frames li") if text.startswith("run_rank")]
        lines = re.fullmatch(
            r"run_rank at rank.c:(\d+) in PE 1; at rank.c:(\d+) in PEs 0,2-3", merged
        )
        self.assertNotEqual(lines[1], lines[2])

    def test_the_culprit_is_first_and_open(self):
        for scenario, title, frame in (
            ("absent-pe", "Group 5", "rocshmem_long_wait_until"),
            ("never-launched", "Host group 1", "wait_for_input"),
        ):
            self.open(self.dumps(scenario))
            self.assertEqual(self.seen(".end header b")[0], title)
            self.assertIn(frame, self.seen(".tree")[0].partition(title)[0])

    def test_the_view_is_in_the_url(self):
        page = self.open(self.dumps("absent-pe"), self.dumps("team-cycle"))
        state = """[document.title,
            ...["select", "#search"].map((s) => document.querySelector(s).value),
            document.querySelector(".process h3").textContent,
            [...document.querySelectorAll(".branch")].map((branch) => branch.open)]"""
        views = [page.evaluate(state)]
        page.press("Tab", "ArrowDown")
        views.append(page.evaluate(state))
        self.choose_pe(1)
        views.append(page.evaluate(state))
        self.search("bar")
        page.type("rier")
        page.evaluate("""new Promise((done) => {
            const branch = document.querySelector(".branch");
            branch.open = !branch.open;
            branch.addEventListener("toggle", () => done());
        })""")
        last = page.evaluate(state)
        self.assertEqual(len({repr(view) for view in (*views, last)}), 4)
        page.reload()
        self.assertEqual(page.evaluate(state), last)
        link = page.evaluate("location.hash")
        for view in reversed(views):
            self.go("history.back()")
            self.assertEqual(page.evaluate(state), view)
        self.go(f"location.hash = {link!r}")
        self.assertEqual(page.evaluate(state), last)

    def test_a_copied_stack_is_readable(self):
        self.open(self.dumps("absent-pe"))
        self.search("Group 5")
        (text,) = self.seen(".tree")
        self.assertRegex(text, r"(?m)^wait_for_halo at shmem.hip:\d+$")
        self.assertRegex(text, r"(?m)^rocshmem::rocshmem_long_wait_until .*at rocshmem.hpp:\d+$")
        self.assertRegex(text, r"heap\+0x28 >= 7, holds 0 in PE 2( 0){9}")

    def test_a_cycle_is_drawn_closed(self):
        jobs = [self.dumps("team-cycle", "--pes", "3"), self.dumps("team-cycle", "--pes", "8")]
        jobs += [self.with_graph(n, [(i, (i + 1) % n) for i in range(n)]) for n in (6, 7, 128)]
        for job in jobs:
            self.open(job, width=390)
            awaited = dict(self.drawn_edges())
            walk = [next(iter(awaited))]
            while len(walk) <= len(awaited):
                walk.append(awaited[walk[-1]])
            self.assertEqual(walk[0], walk[-1])
            self.assertEqual(len(set(walk)), len(self.browser.texts(".node")))
        self.assertIn("123 more in the cyclePEs 3-125", self.browser.texts(".node"))

    def test_the_graph_leads_on_within_the_culprit(self):
        page = self.open(self.chained_database())
        self.assertEqual(page.texts(".node b span")[:2], ["thread 7", "PE 2"])
        self.assertEqual(page.texts(".node.root b span"), ["thread 7"])
        self.assertEqual(len(self.drawn_edges()), 3)

    def test_any_graph_fits(self):
        chance = random.Random(1)
        tangle = {(chance.randrange(7), chance.randrange(7)) for _ in range(16)}
        for pe_count, edges in ((7, tangle), (128, [(pe, 0) for pe in range(1, 128)])):
            job = self.with_graph(pe_count, edges)
            for width in (390, 1240):
                self.open(job, width=width)
                self.assertGreater(len(self.drawn_edges()), 6)
        self.assertIn("116 more nodes did not fit.", self.browser.texts(".note"))

    def test_printing(self):
        page = self.open(self.dumps("absent-pe"), scheme="dark")
        self.search("PE 2")
        closed = "document.querySelectorAll('.branch:not([open])').length"
        before = page.evaluate(closed)
        page.evaluate(f"addEventListener('beforeprint', () => (window.closedInPrint = {closed}))")
        page.call("Page.printToPDF")
        self.assertGreater(before, 0)
        self.assertEqual((page.evaluate("closedInPrint"), page.evaluate(closed)), (0, before))
        dark = {"name": "prefers-color-scheme", "value": "dark"}
        page.call("Emulation.setEmulatedMedia", media="print", features=[dark])
        self.assertRegex(self.seen("[role=status]")[0], r"^\d of \d stacks match “PE 2”")
        ground = "getComputedStyle(document.querySelector('.card')).backgroundColor"
        self.assertEqual(page.evaluate(ground), "rgb(255, 255, 255)")

    def test_advice_needs_nothing_but_the_page(self):
        dumps = self.dumps("ring-reduction", "--pes", "16")
        advice = "SELECT advice AS text FROM finding_kinds UNION SELECT hint FROM hint_rules"
        texts = [row["text"] for row in query(advice, dumps)] + self.open(dumps).texts("main")
        for text in texts:
            self.assertNotRegex(text, r"shmemanalyze|--[a-z]+|\w` table|waits table|SQL|registers")

    def test_source_is_shown_only_if_offered(self):
        self.assertEqual(self.open(self.dumps("absent-pe")).texts(".source"), [])
        page = self.open("--source-dir", SOURCE, self.dumps("absent-pe"))
        self.assertIn("rocshmem_long_wait_until(heap", page.texts(".source b")[0])

    def test_each_side_of_a_mismatch_has_its_source(self):
        page = self.open("--source-dir", SOURCE, self.dumps("different-collectives"))
        self.assertEqual(len(set(page.texts(".source b"))), 2)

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

    def test_on_a_narrow_screen_text_wraps(self):
        page = self.open(self.dumps("absent-pe"), width=390)
        self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), 390)
        cut = """[...document.querySelectorAll(".tree *, .legend *")]
            .filter((part) => part.clientWidth && part.scrollWidth > part.clientWidth + 1)
            .map((part) => part.textContent)"""
        self.assertEqual(page.evaluate(cut), [])

    def test_hostile_names_stay_text(self):
        page = self.open("--stats", self.hostile_database())
        self.assertEqual(page.texts("h1"), [PRINTABLE])
        self.assertIn(PRINTABLE, page.texts(".frames span"))
        self.assertEqual(page.texts("img, a, red"), [])
        self.assertEqual(self.requests(), [self.path.as_uri()])
        self.assertEqual(page.reported("Log.entryAdded"), [])

    def test_several_jobs(self):
        page = self.open(self.dumps("absent-pe"), self.dumps("team-cycle"))
        verdicts = page.texts("h1")
        page.press("Tab", "ArrowDown")
        verdicts += page.texts("h1")
        self.assertCountEqual(["cycle" in verdict for verdict in verdicts], [True, False])

    def test_without_waves_the_legend_explains_each_colour(self):
        run(PROGRAMS / "write_ranks", self.folder, 6)
        page = self.open(self.folder)
        self.assertCountEqual(page.texts(".legend small"), ["PEs 0,3", "PEs 1,4", "PEs 2,5"])
        colors = (
            "[...document.querySelectorAll({!r})].map((e) => getComputedStyle(e).backgroundColor)"
        )
        tiles, swatches = (page.evaluate(colors.format(s)) for s in (".tiles i", ".legend .swatch"))
        self.assertEqual(swatches[page.texts(".legend small").index("PEs 1,4")], tiles[4])
        self.assertNotRegex(self.seen("main")[0], "(?i)gpu|wave|rocshmem")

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
