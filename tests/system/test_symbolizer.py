"""Names and lines in DWARF that a plain look-up gets wrong, beside gdb's."""

from host_frames import HostTestCase, gdb_stacks, our_stacks
from support import ONE_LOOK, SHMEMCAP, needs, run

PARK = 'puts("ready"); fflush(0); pause();'
HEADERS = "#include <stdio.h>\n#include <unistd.h>\nvolatile int v;\n"


@needs("gdb", "c++")
class Symbolizer(HostTestCase):
    def assert_lines(self, source, lines, *flags):
        app, dump = self.folder / "app", self.folder / "app.zst"
        (self.folder / "app.cpp").write_text(HEADERS + source)
        run("c++", "-g", *flags, "app.cpp", "-o", app, cwd=self.folder)
        pid = self.start_parked(app).pid
        run(SHMEMCAP, ONE_LOOK, "-o", dump, pid)
        for stacks in our_stacks(dump), gdb_stacks("-p", pid):
            own = [frame for frame in stacks[pid] if (frame["file"] or "").endswith("app.cpp")]
            self.assertEqual([frame["line"] for frame in own], lines)
        self.assertIn(str(self.folder / "app.cpp"), [f["file"] for f in our_stacks(dump)[pid]])

    def test_a_dropped_function_lends_no_lines(self):
        """Its rows start at address 0, and reach past main's."""
        source = "void unused() {\n" + "v += 1;\n" * 1000 + f"}}\nint main() {{ {PARK} }}"
        self.assert_lines(source, [1006], "-ffunction-sections", "-Wl,--gc-sections")

    def test_a_call_that_is_inlined_into_a_lambda(self):
        source = f"""__attribute__((always_inline)) inline void park() {{ {PARK} }}
            int main() {{ auto lambda = [] {{ park(); }};
            lambda(); }}"""
        self.assert_lines(source, [4, 5, 6])
