"""Progress shows on a terminal once loading has taken a second, and never otherwise."""

import os
import subprocess
import time

from hostile import HostileTestCase
from support import SHMEMANALYZE

PROGRESS = rb"\rloading: \d+%\x1b\[K"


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


class Progress(HostileTestCase):
    def stderr_of(self, channel, pause):
        """The first inputs are bad. Their warnings fill the channel, which holds the loading up."""
        bad = [self.folder / f"{'x' * 200}{number}.zst" for number in range(1000)]
        ours, theirs = channel()
        words = SHMEMANALYZE, "sql", "-e", "SELECT 1", *(bad if pause else ())
        process = self.start(*words, *self.job(100, 1), stdout=subprocess.DEVNULL, stderr=theirs)
        os.close(theirs)
        if pause:
            os.read(ours, 1)
            time.sleep(pause)
        shown = read_to_end(ours)
        self.assertEqual(process.wait(), 1 if pause else 0)
        return shown

    def test_slow_loading_shows_on_a_terminal_and_is_wiped(self):
        shown = self.stderr_of(os.openpty, 1.1)
        self.assertRegex(shown, PROGRESS)
        self.assertTrue(shown.endswith(b"\r\x1b[K"))

    def test_it_never_shows_in_a_pipe(self):
        self.assertNotRegex(self.stderr_of(os.pipe, 1.1), b"loading|\x1b")

    def test_it_does_not_show_in_the_first_second(self):
        start = time.monotonic()
        shown = self.stderr_of(os.openpty, 0)
        if time.monotonic() - start >= 1:
            self.skipTest("loading took over a second here")
        self.assertEqual(shown, b"")
