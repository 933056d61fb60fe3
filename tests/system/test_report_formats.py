"""Markdown, JSON and dot, each read back by another project's parser."""

import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

from reports import PRINTABLE, ReportTestCase, document, report
from support import SOURCE, needs, run


class Markup(HTMLParser):
    """The tags of some HTML, and its text."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def rendered(markdown):
    extensions = [word for name in ("autolink", "strikethrough", "table") for word in ("-e", name)]
    return Markup(run("cmark-gfm", "--unsafe", *extensions, input=markdown).stdout)


def documented_fields():
    """The fields of each record that has a table in the manual, and all words in its backticks."""
    page = (SOURCE / "docs" / "report-json.md").read_text(encoding="utf-8")
    sections = re.findall(r"(?ms)^## `([\w.]+)`\n(.*?)(?=^#|\Z)", page)
    return {
        path: (
            set(re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|([^|]*)", text)))),
            set(re.findall(r"`(\w+)`", text)),
        )
        for path, text in sections
    }


def records(value, path):
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            yield path, item
            for name, inner in item.items():
                yield from records(inner, f"{path}.{name}".replace("document.", ""))


class Formats(ReportTestCase):
    def test_the_manual_describes_every_field(self):
        manual, seen = documented_fields(), set()
        inputs = [self.dumps(name) for name in ("qp-error-mlx5", "ro-poller", "wave-argument")]
        inputs.append(self.chained_database())
        inputs.append(self.dumps("slot-off", capture=("--samples", "2", "--interval", "0.05")))
        for source in (*inputs, self.hostile_database()):
            for path, record in records(document("--stats", source, status=None), "document"):
                seen.add(path)
                if path in manual:
                    self.assertEqual(set(record), manual[path][0], path)
                else:
                    parent = path.rpartition(".")[0] or "document"
                    self.assertLessEqual(set(record), manual[parent][1], path)
        self.assertLessEqual(set(manual), seen)

    def test_json_has_addresses_as_hex_and_no_large_number(self):
        for path, record in records(document(self.dumps("absent-pe")), "document"):
            for name, value in record.items():
                if name in ("pc", "address", "offset") and value is not None:
                    self.assertRegex(value, r"^0x[0-9a-f]+$", path)
                if name.startswith(("is_", "has_")):
                    self.assertIn(type(value), (bool, type(None)), name)
                if isinstance(value, int):
                    self.assertLess(abs(value), 2**32, name)

    @needs("cmark-gfm")
    def test_markdown_holds_the_text_report(self):
        dumps = self.dumps("absent-pe")
        markdown = report("--format=markdown", "--source-dir", SOURCE, dumps)
        self.assertTrue(markdown.startswith("### PE 2 has not joined `rocshmem_barrier_all_wg`;"))
        text = rendered(markdown).text
        for line in report("--source-dir", SOURCE, dumps).replace("  Verdict: ", "").splitlines():
            self.assertIn(line, text)

    @needs("dot")
    def test_graphviz_draws_the_graph(self):
        dot = report("--format=dot", self.dumps("absent-pe"), self.dumps("qp-error-mlx5"))
        done = run("dot", "-Tjson0", input=dot)
        self.assertEqual(done.stderr, "")
        graph = json.loads(done.stdout)
        names = {item["_gvid"]: item["label"].split("\\n")[0] for item in graph["objects"]}
        self.assertCountEqual(
            [(names[e["tail"]], names[e["head"]], e.get("style")) for e in graph["edges"]],
            [
                ("PEs 0-1,3", "rocshmem_barrier_all_wg", None),
                ("rocshmem_barrier_all_wg", "PE 2", None),
                ("PE 1", "PE 0", "dashed"),
            ],
        )


class HostileNames(ReportTestCase):
    def hostile(self, *options):
        output = report("--stats", *options, self.hostile_database(), status=None, text=False)
        text = output.decode("utf-8")
        self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
        return text

    def test_text(self):
        text = self.hostile("--all")
        self.assertEqual(text.splitlines()[:2], [PRINTABLE, PRINTABLE])
        self.assertIn(f"    #0  {PRINTABLE}", text)
        self.assertIn(f"[HINT] {PRINTABLE}\n", text)

    def test_json(self):
        found = json.loads(self.hostile("--format=json"))["reports"][0]
        self.assertEqual(found["verdict"]["summary"], PRINTABLE)
        self.assertEqual(found["groups"][0]["frames"][0]["file"], PRINTABLE)

    @needs("cmark-gfm")
    def test_markdown(self):
        markdown = self.hostile("--format=markdown")
        page = rendered(markdown)
        ours = {"h3", "p", "strong", "code", "pre", "details", "summary", "sub"}
        self.assertEqual(page.tags, ours)
        self.assertEqual(page.text.splitlines()[0], PRINTABLE)
        self.assertIn(f"[HINT] {PRINTABLE}\n", page.text)
        self.assertIn(" `@user` `#1` ", markdown.splitlines()[0])

    @needs("dot")
    def test_dot(self):
        done = run("dot", "-Tsvg", input=self.hostile("--format=dot"))
        picture = ElementTree.fromstring(done.stdout)
        parts = [part.get("class") for part in picture.iter("{http://www.w3.org/2000/svg}g")]
        self.assertEqual((parts.count("node"), parts.count("edge")), (3, 2))
        lines = [line.text for line in picture.iter("{http://www.w3.org/2000/svg}text")]
        self.assertIn(PRINTABLE, " ".join(lines))

    def test_html(self):
        page = Markup(self.hostile("--format=html"))
        ours = {"html", "meta", "link", "title", "style", "body", "noscript", "pre", "script"}
        self.assertEqual(page.tags, ours)
        self.assertIn(f"[HINT] {PRINTABLE}\n", page.text)
