"""An independent reader, written from the manual's page on the format, reads a dump and a log."""

import base64
import pathlib
import re
import struct
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
INPUTS = ROOT / "tests/fuzz/inputs"
PT_LOAD, PT_NOTE = 1, 4
HEADER_NOTE, IMAGE_LIST_NOTE = 0x53480001, 0x53480003


def documented(function):
    page = (ROOT / "docs/internals/dump-format.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    return names[function]


def segments_of(core):
    (start,), (count,) = struct.unpack_from("<Q", core, 32), struct.unpack_from("<H", core, 56)
    for i in range(count):
        kind, _, offset, address, _, size = struct.unpack_from("<IIQQQQ", core, start + 56 * i)
        yield kind, address, core[offset : offset + size]


def notes_of(data):
    while data:
        name_size, size, kind = struct.unpack_from("<III", data)
        start = 12 + (name_size + 3) // 4 * 4
        yield kind, data[start : start + size]
        data = data[start + (size + 3) // 4 * 4 :]


def facts_of(data):
    while data:
        end = 4 + int.from_bytes(data[:4], "little")
        fields, row = data[4:end].split(b"\0", 1)[1], {}
        while fields:
            column, fields = fields.split(b"\0", 1)
            kind, size = struct.unpack_from("<BI", fields)
            value, fields = fields[5 : 5 + size], fields[5 + size :]
            row[column.decode()] = int.from_bytes(value, "little") if kind == 1 else value
        yield row
        data = data[end:]


class DumpFormat(unittest.TestCase):
    def test_images_are_where_the_list_says(self):
        core = (INPUTS / "container/plain").read_bytes()
        segments = list(segments_of(core))
        loads = {address: data for kind, address, data in segments if kind == PT_LOAD}
        notes = list(notes_of(next(data for kind, _, data in segments if kind == PT_NOTE)))
        self.assertEqual((notes[0][0], notes[0][1][0]), (HEADER_NOTE, 1))
        images = list(facts_of(dict(notes)[IMAGE_LIST_NOTE]))
        self.assertEqual(len(images), 2)
        for image in images:
            data = loads.get(image["address"]) or core[image["offset"] :][: image["size"]]
            self.assertEqual(data, b"image")
            self.assertEqual(image["hash"], documented("hash_bytes")(data))

    def test_the_seek_table_adds_up(self):
        dump = (INPUTS / "container/dump").read_bytes()
        count, descriptor, magic = struct.unpack("<IBI", dump[-9:])
        self.assertEqual((descriptor, magic), (0, 0x8F92EAB1))
        entries = list(struct.iter_unpack("<II", dump[-9 - 8 * count : -9]))
        self.assertEqual((entries[0][1], entries[-1]), (64, (16, 0)))
        self.assertEqual(
            struct.unpack_from("<IIQII", dump, sum(stored for stored, _ in entries[:-1])),
            (0x184D2A53, 8, sum(size for _, size in entries), 0x184D2A5E, 8 * count + 9),
        )

    def test_the_log_holds_the_dump(self):
        text = (INPUTS / "log/split_line").read_bytes().replace(b"1: step 7;\r\n0: ", b"")
        data, mix = b"", documented("mix")
        for line in text.splitlines():
            total = sum(mix(0, 256 * i + line[i]) for i in range(246))
            checksum = (total % 2**48).to_bytes(6, "big")
            self.assertEqual(line[246:], base64.b64encode(checksum) + b";")
            record = base64.b64decode(line[14:246])
            data += record[14 : 14 + record[13]] if record[12] == 1 else b""
        self.assertEqual(data, (INPUTS / "container/dump").read_bytes())
