"""The manual's examples work, and what it names exists."""

import functools
import re
import shutil
import unittest

from demo import SHMEMDEMO, driver
from inspecting import needs_numpy, numpy_python
from manual import ManualTestCase, examples, page
from support import BUILD, SHMEMANALYZE, SHMEMCAP, SOURCE, needs, run
from test_help import analyzer_commands, every_command

PAGES = [
    str(path.relative_to(SOURCE))
    for pattern in ("*.md", "docs/**/*.md", "fixtures/*.md")
    for path in sorted(SOURCE.glob(pattern))
]

# Other programs' options that the manual names apart from their command.
FOREIGN_OPTIONS = {"--cap-add", "--device", "--gres", "--mem", "--offload-arch", "--overlap"}


def prose(name):
    return re.sub(r"(?ms)^```.*?^```|^    .*?$", "", page(name))


def spans(text):
    return re.findall(r"`([^`]+)`", text)


def code(name):
    """The lines of a page's code blocks, less their comments."""
    blocks = re.findall(r"(?ms)^```.*?^```|^    .*?$", page(name))
    return [line.split(" # ")[0] for block in blocks for line in block.splitlines()]


def links(name):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(name)))


def anchors(name):
    headings = re.findall(r"(?m)^#+ (.*)", prose(name))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@functools.lru_cache(maxsize=None)
def options_of(*command):
    return options_in(run(*command, "--help").stdout)


def invocations(line):
    """Each of our commands in a line, with the words that are its own."""
    pattern = r"\b(shmemcap|shmemanalyze|shmemdemo)\b(?= )(.*?)(?= -- |[|;]|$)"
    for program, words in re.findall(pattern, line):
        first = (words.split() or [""])[0]
        if program == "shmemanalyze" and first != "--version":
            yield (SHMEMANALYZE, first if first in analyzer_commands() else "report"), words
        elif program == "shmemcap":
            yield (SHMEMCAP, "run") if first == "run" else (SHMEMCAP,), words
        elif program == "shmemdemo":
            yield (SHMEMDEMO,), words


class Names(unittest.TestCase):
    def test_links_resolve(self):
        for name in PAGES:
            for target, anchor in links(name):
                with self.subTest(page=name, target=target, anchor=anchor):
                    path = ((SOURCE / name).parent / target if target else SOURCE / name).resolve()
                    self.assertTrue(path.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(path))

    def test_the_readme_lists_every_page(self):
        listed = re.findall(r"\]\((.*?)\)", page("README.md").split("## The manual")[1])
        self.assertEqual(set(PAGES) - set(listed), {"README.md"})

    def test_paths_exist(self):
        pattern = r"(?<![\w/.-])(?:schema|capture|analyze|fixtures|tests|docs|\.ci)/[\w./*-]*"
        for name in PAGES:
            for path in re.findall(pattern, " ".join(spans(prose(name)) + code(name))):
                with self.subTest(page=name, path=path):
                    self.assertTrue(list(SOURCE.glob(path.rstrip("/."))))

    def test_options_exist(self):
        ours = options_of(SHMEMDEMO).union(*(options_of(*words) for words in every_command()))
        # The migration guide names other tools' options, and the changelog names removed ones.
        for name in set(PAGES) - {"docs/migrating.md", "CHANGELOG.md"}:
            for line in spans(prose(name)) + code(name):
                with self.subTest(page=name, line=line):
                    if line.startswith("-"):
                        self.assertEqual(options_in(line) - ours - FOREIGN_OPTIONS, set())
                    for command, words in invocations(line):
                        self.assertEqual(options_in(words) - options_of(*command), set())

    def test_every_option_is_in_the_manual(self):
        named = options_in("".join(map(page, PAGES))) | {"--version"}
        for command in every_command():
            self.assertEqual(options_of(*command) - named, set(), command)

    def test_the_listed_variables_are_those_that_capture_keeps(self):
        source = page("capture/target/environment.c")
        listed = page("docs/sharing.md").split("### The environment")[1].split("\n## ")[0]
        pattern = r"\b(?:ROCSHMEM|HIP|ROCR|HSA)_[A-Z_]+"
        self.assertEqual(set(re.findall(pattern, listed)), set(re.findall(pattern, source)))

    def test_the_changelog_starts_with_this_version(self):
        version = run(SHMEMCAP, "--version").stdout.split()[1]
        self.assertEqual(re.search(r"(?m)^## (\S+)", page("CHANGELOG.md"))[1], version)


class Examples(ManualTestCase):
    def setUp(self):
        super().setUp()
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "fixtures").symlink_to(SOURCE / "fixtures")

    def test_the_readme_shows_the_demos_first_lines_and_the_demo_cleans_up(self):
        [(command, shown)] = examples("README.md")
        scratch = self.folder / "tmp"
        scratch.mkdir()
        done = self.shell(command, env={"SHMEM_BUILD": str(BUILD), "TMPDIR": str(scratch)})
        self.assert_shows("".join(done.stdout.splitlines(True)[:2]), shown)
        self.assertEqual(list(scratch.iterdir()), [])

    def test_the_tutorial(self):
        (start, shown), capture, *analysis = examples("docs/tutorial.md")
        job = self.demo(*start.split()[1:], program=self.program)
        self.assert_shows(job.state, shown)
        self.follow([capture])
        job.close()
        (self.folder / "fixtures").unlink()  # Source is not read through a link out of its folder.
        shutil.copytree(SOURCE / "fixtures" / "kernels", self.folder / "fixtures" / "kernels")
        self.follow(analysis)

    @needs_numpy
    def test_looking_inside_a_snapshot(self):
        self.demo("slot-off", "--gpu=gfx90a").capture(self.folder / "hang", "--memory=heap")
        (self.folder / "src").symlink_to(SOURCE)
        steps = examples("docs/inspect.md")
        self.assertGreater(len(steps), 8)
        for command, shown in steps:
            with self.subTest(command):
                script = command.replace("python3", numpy_python())
                done = self.shell(script, status=3 if "differ" in shown else 0)
                self.assert_shows(done.stdout, shown)

    @needs("zstd")
    def test_looking_before_sharing(self):
        words = re.search(r"`shmemdemo (.*?)`", page("docs/sharing.md"))[1].split()
        job = self.demo(*words)
        job.capture(self.folder / "hang")
        steps = examples("docs/sharing.md")
        self.follow(steps)

        # The search can tell.
        job.capture(self.folder / "hang", "--memory=stacks")
        self.assertNotIn(steps[-1][1].strip(), self.shell(steps[-1][0]).stdout)

    @needs("dot", "sqlite3")
    def test_the_commands_that_are_shown_without_output(self):
        self.demo("absent-pe").capture(self.folder / "hang")
        for name in "dump.zst", "core.4711":
            shutil.copy(min((self.folder / "hang").iterdir()), self.folder / name)
        (self.folder / "queries.sql").write_text("SELECT 1")
        (self.folder / "symbols").mkdir()
        for name in "inputs", "report", "rocshmem", "sql":
            commands = re.findall(r"(?m)^ *((?:shmemanalyze|sqlite3) .*)", page(f"docs/{name}.md"))
            self.assertTrue(commands)
            script = "\n".join(["exec </dev/null", *commands]).replace("/mnt/node-image", "symbols")
            with self.subTest(name):
                self.shell(script, env={"HOME": str(self.folder)})

    def test_the_rules_of_a_site(self):
        rules = re.search(r"(?m)^    INSERT .*\n(    .*\n)*", page("docs/rocshmem.md"))[0]
        # The demo's function of that name is global, and its kernel calls it.
        rules = rules.replace("'solver::*'", "''").replace("*::exchange", "*solver_step")
        report = run(SHMEMANALYZE, "--rules=-", self.dumps_of("absent-pe"), input=rules).stdout
        self.assertIn("[HINT] The neighbour has not sent its halo.", report)

    @needs("mpiexec")
    def test_each_command_of_the_migration_guide_succeeds(self):
        job = self.demo("absent-pe", program=self.program)
        # What `shmemcap run` starts must end. The test_run_* files cover its triggers.
        self.program.unlink()
        shutil.copy(shutil.which("true"), self.program)
        commands = [
            span
            for span in spans(prose("docs/migrating.md"))
            if re.match(r"(mpiexec .*)?(shmemcap|shmemanalyze) (?!run$)", span)
        ]
        self.assertGreater(len(commands), 30)
        for command in commands:
            with self.subTest(command):
                env = {"PID": str(job.pids[2]), **driver()}
                done = self.shell(command, env=env)
                if re.fullmatch(r"shmemanalyze (--[a-z-]+ )?(hang|job/|hang.log)", command):
                    self.assertIn("PE 2 has not joined", done.stdout)
