"""The man pages and the completion say what --help says."""

import os
import re
import shlex

from support import BUILD, SHMEMANALYZE, SHMEMCAP, SOURCE, TestCase, needs, run

COMPLETION = SOURCE / "docs/shell/completion.bash"


def help_of(*command):
    return run(*command, "--help").stdout


def analyzer_commands():
    listing = help_of(SHMEMANALYZE).split("\nCommands")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()[1:]]


def every_command():
    return [[SHMEMCAP], [SHMEMCAP, "run"], *([SHMEMANALYZE, name] for name in analyzer_commands())]


def complete(*words):
    """What Tab offers after the last word. As in bash, an = is a word of its own."""
    words = [str(word) for word in words]
    script = f"""
        source {shlex.quote(str(COMPLETION))}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _shmem_complete "$1" "${{COMP_WORDS[-1]#=}}" "${{COMP_WORDS[-2]}}"
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = run("bash", "-c", script, "bash", *words, cwd=SOURCE / "docs/man")
    assert not done.stderr, done.stderr
    return set(done.stdout.split())


class ManPages(TestCase):
    @needs("groff")
    def test_each_holds_every_word_of_the_help_in_order(self):
        for command in every_command():
            page = BUILD / "docs" / f"{command[0].name}.1"
            done = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n", page)
            self.assertEqual(done.stderr, "")
            words = help_of(*command).replace("Usage:", "").replace("`", "'").split()
            self.assertIn(" ".join(words), " ".join(done.stdout.split()))

    def test_what_the_templates_name_exists(self):
        for program, folder in (SHMEMCAP, "capture"), (SHMEMANALYZE, "analyze"):
            template = (SOURCE / f"docs/man/{program.name}.1.in").read_text().replace("\\-", "-")
            helps = "".join(help_of(*words) for words in every_command() if words[0] == program)
            for option in re.findall(r"--[a-z-]+", template):
                self.assertIn(option, helps)
            code = "".join(path.read_text() for path in (SOURCE / folder).rglob("*.[ch]"))
            for variable in set(re.findall(r'"(ROCSHMEM_(?:GDB|DEADLOCK)_\w+)"', code)):
                self.assertIn(variable, template)


class Completion(TestCase):
    def test_the_options_are_those_of_the_help(self):
        for command in every_command():
            lines = re.findall(r"^ {2,6}(-\S+(?: \S+)*)", help_of(*command), re.M)
            options = set(re.findall(r"--[\w-]+", " ".join(lines)))
            self.assertIn("--help", options)
            self.assertEqual(complete(*command, "--"), options)

    def test_commands(self):
        self.assertLessEqual(set(analyzer_commands()), complete(SHMEMANALYZE, ""))
        self.assertEqual(complete(SHMEMANALYZE, "sq"), {"sql"})
        self.assertEqual(complete(SHMEMCAP, "r"), {"run"})
        self.assertEqual(complete(SHMEMANALYZE, "--cu"), {"--cull"})
        self.assertEqual(complete(SHMEMANALYZE, "--v"), {"--version"})

    def test_choices(self):
        for words, offered in (
            ([SHMEMCAP, "--memory", "="], "minimal stacks heap all"),
            ([SHMEMCAP, "--memory", "=", "s"], "stacks"),
            ([SHMEMCAP, "-m", "h"], "heap"),
            ([SHMEMCAP, "run", "--then", ""], "continue kill kill-hung pause"),
            ([SHMEMCAP, "run", "--preset", "=", "w"], "watchdog"),
            ([SHMEMANALYZE, "--format", "="], "text markdown json dot html"),
            ([SHMEMANALYZE, "--color", "="], "always never auto"),
            ([SHMEMANALYZE, "sql", "--format", ""], "table csv json"),
        ):
            self.assertEqual(complete(*words), set(offered.split()), words)

    def test_files_are_left_to_bash_or_offered_beside_commands(self):
        self.assertEqual(complete(SHMEMCAP, "-o", ""), set())
        self.assertEqual(complete(SHMEMANALYZE, "--color", ""), set())
        self.assertEqual(complete(SHMEMCAP, "run", "--", "ls", "--h"), set())
        self.assertLessEqual({"sql", "shmemcap.1.in"}, complete(SHMEMANALYZE, "s"))

    def test_processes_and_programs(self):
        sleeper = self.start("sleep", 600)
        self.assertIn(str(sleeper.pid), complete(SHMEMCAP, "--force", ""))
        self.assertIn(str(os.getpid()), complete(SHMEMCAP, "--descendants", "="))
        self.assertIn("bash", complete(SHMEMCAP, "--name", "ba"))
        self.assertIn("sleep", complete(SHMEMCAP, "run", "--", "slee"))
