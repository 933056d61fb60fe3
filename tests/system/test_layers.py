"""Includes point the way that docs/internals/architecture.md says."""

import re
import unittest

from support import SOURCE

PARTS = "schema", "capture", "analyze", "fixtures"


def folder_includes():
    """Each pair of a folder and another whose header it includes."""
    pairs = set()
    for part in PARTS:
        for path in (SOURCE / part).rglob("*.[ch]"):
            user = str(path.parent.relative_to(SOURCE))
            for used in re.findall(r'^#include "(.*)/', path.read_text(), re.M):
                pairs.add((user, used))
    return {(user, used) for user, used in pairs if user != used}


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

    def test_only_the_table_of_readers_includes_a_library(self):
        pairs = {pair for pair in folder_includes() if "fixtures" not in pair[0]}
        table = "schema/libraries/table"
        users = {u for u, used in pairs if used.startswith("schema/libraries/") and used != table}
        self.assertEqual(users, {table})

    def test_replay_knows_no_vendor(self):
        neutral = "schema/replay", "schema/stepper"
        used = {used for user, used in folder_includes() if user in neutral}
        self.assertEqual(used, {"schema/base", "schema/gpu", "schema/stepper"})

    def test_no_two_types_of_the_product_share_a_name(self):
        homes = {}
        for part in "schema", "capture", "analyze":
            for path in (SOURCE / part).rglob("*.[ch]"):
                for name in re.findall(r"^(?:struct|enum|union) (\w+) \{", path.read_text(), re.M):
                    homes.setdefault(name, []).append(str(path.relative_to(SOURCE)))
        self.assertIn("wave", homes)
        self.assertEqual({name: paths for name, paths in homes.items() if len(paths) > 1}, {})
