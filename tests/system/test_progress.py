"""Progress shows on a terminal once loading has taken a second, and never otherwise."""

import os
import subprocess

from hostile import HostileTestCase, set_caps
from support import SHMEMANALYZE, needs

PROGRESS = rb"\r[a-z ]+: \d+%\x1b\[K"


def read_to_end(fd):
    """A terminal ends with an error, once its other side is closed."""
    data = b""
    with open(fd, "rb", buffering=0) as stream:
        try:
            while piece := stream.read(65536):
                data += piece
        except OSError:
            pass
    return data


@needs("zstd")
class Progress(HostileTestCase):
    def stderr_of(self, channel):
        """On two cores, the first input takes over a second to reach its limit."""
        ours, theirs = channel()
        words = "sql", "-e", "SELECT 1", "--cpu-limit=2.2", self.slow_waves(), *self.job(3, 1)
        options = {"stdout": subprocess.DEVNULL, "stderr": theirs, "preexec_fn": set_caps}
        process = self.start(SHMEMANALYZE, *words, **options)
        os.close(theirs)
        shown = read_to_end(ours)
        self.assertEqual(process.wait(), 1)
        return shown

    def test_slow_work_shows_on_a_terminal_and_is_wiped(self):
        self.assertRegex(self.stderr_of(os.openpty), PROGRESS + rb"\r\x1b\[Kshmemanalyze: ")

    def test_it_never_shows_in_a_pipe(self):
        self.assertNotIn(b"\x1b", self.stderr_of(os.pipe))
