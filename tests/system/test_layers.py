"""Includes point the way that docs/internals/architecture.md says."""

import re
import unittest

from support import BUILD, SOURCE, needs, run

PRODUCT = "schema", "capture", "analyze"
VENDORS = {"amdgpu", "nvidia"}
LIBRARIES = {path.parent.name for path in SOURCE.glob("schema/libraries/*/*.c")} - {"table"}


def includes(parts):
    """Each file's path, with the folder of each header that it includes."""
    for part in parts:
        for path in (SOURCE / part).rglob("*.[ch]"):
            for used in re.findall(r'^#include "(.*)/', path.read_text(), re.M):
                yield str(path.relative_to(SOURCE)), used


def folder_includes():
    """Each pair of a folder and another whose header it includes."""
    pairs = {(path.rpartition("/")[0], used) for path, used in includes([*PRODUCT, "fixtures"])}
    return {(user, used) for user, used in pairs if user != used}


def owner_of(path):
    """The vendor or library whose folder holds the path, or None."""
    return next((name for name in path.split("/") if name in VENDORS | LIBRARIES), None)


class Layers(unittest.TestCase):
    def test_each_part_uses_only_itself_and_the_schema(self):
        pairs = folder_includes()
        self.assertIn(("analyze/input", "schema/dump"), pairs)
        for user, used in pairs:
            self.assertIn(used.split("/")[0], (user.split("/")[0], "schema"), (user, used))

    def test_no_folders_of_the_product_include_each_other_in_a_circle(self):
        pairs = {pair for pair in folder_includes() if "fixtures" not in pair[0]}
        while True:
            users = {user for user, _ in pairs}
            left = {(user, used) for user, used in pairs if used in users}
            if left == pairs:
                break
            pairs = left
        self.assertEqual(pairs, set())

    def test_only_the_tables_include_a_vendor_or_a_library(self):
        tables = {
            "analyze/vendors.c": VENDORS,
            "capture/vendors/backends.c": VENDORS,
            "schema/libraries/table/readers.c": LIBRARIES,
        }
        foreign = {}
        for path, used in includes(PRODUCT):
            if owner_of(used) not in (None, owner_of(path)):
                foreign.setdefault(path, set()).add(owner_of(used))
        self.assertEqual(set(foreign), set(tables))
        for path, owners in foreign.items():
            self.assertLessEqual(owners, tables[path], path)

    @needs("nm")
    def test_the_schema_holds_no_code_that_only_the_analyzer_links(self):
        sources = {
            str(built): f"{part}/{path.relative_to(SOURCE / part)}"
            for part in ("schema", "capture")
            for path in (SOURCE / part).rglob("*.c")
            for built in (BUILD / part).glob(f"CMakeFiles/*/{path.relative_to(SOURCE / part)}.o")
        }
        defined, wanted = {}, {}
        listing = run("nm", "--extern-only", "--portability", "-A", *sources).stdout
        for built, name, kind in re.findall(r"(?m)^(.*): (\S+) (\w)", listing):
            if kind == "U":
                wanted.setdefault(sources[built], set()).add(name)
            else:
                defined[name] = sources[built]
        linked, pending = set(), {"capture/command/main.c"}
        while pending:
            linked |= pending
            pending = {defined.get(n) for path in pending for n in wanted.get(path, ())} - linked
        self.assertIn("schema/replay/replay.c", linked)
        unlinked = {path for path in sources.values() if path.startswith("schema/")} - linked
        self.assertEqual(unlinked, set())

    def test_replay_knows_no_vendor(self):
        neutral = "schema/replay", "schema/stepper"
        used = {used for user, used in folder_includes() if user in neutral}
        self.assertEqual(used, {"schema/base", "schema/gpu", "schema/stepper"})

    def test_no_two_types_of_the_product_share_a_name(self):
        homes = {}
        for part in PRODUCT:
            for path in (SOURCE / part).rglob("*.[ch]"):
                for name in re.findall(r"^(?:struct|enum|union) (\w+) \{", path.read_text(), re.M):
                    homes.setdefault(name, []).append(str(path.relative_to(SOURCE)))
        self.assertIn("wave", homes)
        self.assertEqual({name: paths for name, paths in homes.items() if len(paths) > 1}, {})
