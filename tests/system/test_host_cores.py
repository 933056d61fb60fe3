"""Cores from the kernel and from gcore, and the search for their binaries and debug files."""

import ctypes.util
import http.server
import os
import resource
import shutil
import signal
import threading
import unittest
from pathlib import Path
from unittest import mock

from host_frames import HostTestCase, compile_program, functions, gdb, gdb_stacks, our_stacks
from support import ONE_LOOK, SHMEMCAP, end, needs, query, run

MAIN_STACK = ["park", "main", "_start"]


def allow_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)


def kernel_writes_cores_here():
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    unlimited = resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY
    return unlimited and pattern.startswith("core")


@needs("gdb", "objcopy", "strip")
class Cores(HostTestCase):
    def build(self, *flags):
        self.app = compile_program("host_stacks", self.folder / "app", *flags)

    def start_app(self, **options):
        """Small stacks make a small core."""
        return self.start_parked("sh", "-c", 'ulimit -s 256; exec "$0"', self.app, **options)

    def gcore(self):
        process = self.start_app()
        self.pid, self.core = process.pid, self.folder / "core"
        gdb("-p", process.pid, "-ex", f"gcore {self.core}")
        process.kill()
        process.wait()

    def split_debug_file(self):
        debug = self.folder / "app.debug"
        run("objcopy", "--only-keep-debug", self.app, debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", self.app)
        return self.move(debug, "hidden/app.debug")

    def move(self, source, name):
        target = self.folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(str(source), str(target)))

    def main_stack(self, *options):
        return functions(our_stacks(*options, self.core)[self.pid], "app")

    def build_id(self):
        return query("SELECT build_id FROM modules WHERE name = 'app'", self.core)[0]["build_id"]

    def assert_unmatched(self, *options):
        (main,) = query("SELECT end_reason FROM threads WHERE is_main", *options, self.core)
        self.assertEqual(main["end_reason"], "no file matches app")
        self.assertEqual(self.main_stack(*options), [None])

    def test_gcore_gives_the_frames_of_gdb(self):
        self.build()
        self.gcore()
        self.assert_same_as_gdb(our_stacks(self.core), gdb_stacks(self.app, self.core), "app")
        self.assertEqual(
            query("SELECT pid, program, signal FROM snapshots", self.core),
            [{"pid": self.pid, "program": "app", "signal": None}],
        )

    @unittest.skipUnless(kernel_writes_cores_here(), "the kernel sends cores elsewhere")
    def test_a_kernel_core_gives_the_frames_of_gdb(self):
        self.build()
        process = self.start_app(cwd=self.folder, preexec_fn=allow_cores)
        process.send_signal(signal.SIGABRT)
        process.wait()
        (core,) = self.folder.glob("core*")
        self.assert_same_as_gdb(our_stacks(core), gdb_stacks(self.app, core), "app")
        self.assertEqual(
            query("SELECT tid, signal FROM threads WHERE signal", core),
            [{"tid": process.pid, "signal": signal.SIGABRT}],
        )

    def test_a_binary_is_matched_by_build_id_or_content_and_not_by_name(self):
        for link in ("-Wl,--build-id", "-Wl,--build-id=none"):
            with self.subTest(link=link):
                self.build(link)
                self.gcore()
                self.assertEqual(self.main_stack(), MAIN_STACK)
                original = self.move(self.app, f"root{self.app}")
                self.build(link, "-O1")
                self.assert_unmatched()
                self.assert_unmatched("--debug-dir", self.folder)
                self.assertEqual(self.main_stack("--sysroot", self.folder / "root"), MAIN_STACK)
                self.assertEqual(self.main_stack("--debug-dir", original.parent), MAIN_STACK)

    def test_a_debug_file_is_matched_by_build_id_or_checksum(self):
        for link in ("-Wl,--build-id=none", "-Wl,--build-id"):
            with self.subTest(link=link):
                self.build(link, "-O1")
                self.move(self.split_debug_file(), "wrong/app.debug")
                self.build(link)
                debug = self.split_debug_file()
                self.gcore()
                self.assertEqual(self.main_stack("--debug-dir", self.folder / "wrong"), [None] * 3)
                self.assertEqual(self.main_stack("--debug-dir", debug.parent), MAIN_STACK)
        name = self.build_id()
        self.move(debug, f"ids/.build-id/{name[:2]}/{name[2:]}.debug")
        self.assertEqual(self.main_stack("--debug-dir", self.folder / "ids"), MAIN_STACK)

    def test_a_debug_file_names_the_frames_of_our_own_dump(self):
        self.build("-Wl,--build-id")
        whole = self.folder / "whole.zst"
        process = self.start_app()
        run(SHMEMCAP, ONE_LOOK, "-o", whole, process.pid)
        end(process)
        debug = self.split_debug_file()
        self.pid, self.core = self.start_app().pid, self.folder / "stripped.zst"
        run(SHMEMCAP, ONE_LOOK, "-o", self.core, self.pid)
        self.app.unlink()
        self.assertEqual(self.main_stack(), [None] * 3)
        shapes = (
            "SELECT function, line, inlined, count(*) FROM thread_frames WHERE module = 'app'"
            " GROUP BY 1, 2, 3"
        )
        self.assertEqual(
            query(shapes, "--debug-dir", debug.parent, self.core), query(shapes, whole)
        )

    def test_a_name_in_a_core_opens_no_fifo(self):
        self.build()
        self.gcore()
        self.app.unlink()
        os.mkfifo(self.app)
        writer = self.start("sh", "-c", ': >"$0"', self.app)
        self.assert_unmatched()
        self.assertIsNone(writer.poll())

    @unittest.skipUnless(ctypes.util.find_library("debuginfod"), "needs libdebuginfod")
    def test_debuginfod_is_used_only_when_asked(self):
        self.build("-Wl,--build-id")
        debug = self.split_debug_file()
        self.gcore()
        prefix = f"/buildid/{self.build_id()}"
        files = {f"{prefix}/debuginfo": debug, f"{prefix}/executable": self.move(self.app, "x/app")}
        requests = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                requests.append(self.path)
                body = files[self.path].read_bytes() if self.path in files else b""
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        variables = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(self.folder / "cache"),
            "no_proxy": "127.0.0.1",
        }
        with mock.patch.dict(os.environ, variables):
            self.assert_unmatched()
            self.assertEqual(requests, [])
            self.assertEqual(self.main_stack("--debuginfod"), MAIN_STACK)
