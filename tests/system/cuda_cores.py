"""The stored cores of a real H100, and an editor that makes others of them."""

import atexit
import functools
import shutil
import struct
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import SOURCE

(GLOBAL, LOCAL, SHARED, REGISTERS, IMAGE, BACKTRACE, DEVICES, SMS, GRIDS, BLOCKS, WARPS, LANES) = (
    0x80000000 + n for n in (2, 3, 4, 5, 7, 8, 9, 11, 12, 13, 14, 15)
)
PARAMETERS, BANKS, METADATA, CONVERGENCE = 0x80000012, 0x80000015, 0x80000016, 0x80000017
HEADER = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")


@functools.lru_cache(maxsize=None)
def stored():
    folder = Path(tempfile.mkdtemp(prefix="shmem-test-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with tarfile.open(SOURCE / "fixtures/dumps/h100.tar.xz") as archive:
        archive.extractall(folder)
    return folder


def core_of(case):
    return min((stored() / case).glob("*.nvcudmp"))


@dataclass
class Section:
    name: int
    type: int
    flags: int
    address: int
    link: int
    info: int
    entry_size: int
    data: bytearray

    def entries(self):
        return range(0, len(self.data), self.entry_size)

    def get(self, layout, offset=0):
        return struct.unpack_from("<" + layout, self.data, offset)

    def set(self, layout, offset, *values):
        struct.pack_into("<" + layout, self.data, offset, *values)


class Elf:
    """A core or a cubin, as a list of sections."""

    def __init__(self, image):
        (table,) = struct.unpack_from("<Q", image, 40)
        count, self.names = struct.unpack_from("<HH", image, 60)
        self.header, self.sections = bytearray(image[:64]), []
        for i in range(count):
            name, kind, flags, address, at, size, link, info, _, entry = HEADER.unpack_from(
                image, table + 64 * i
            )
            data = bytearray(image[at : at + size])
            self.sections.append(Section(name, kind, flags, address, link, info, entry, data))

    def of_type(self, kind):
        return [section for section in self.sections if section.type == kind]

    def named(self, name):
        names = self.sections[self.names].data
        return next(s for s in self.sections if names.startswith(name.encode() + b"\0", s.name))

    def drop(self, *kinds):
        for section in self.sections:
            if section.type in kinds:
                section.type, section.data = 0, bytearray()

    def __bytes__(self):
        body, table = bytearray(self.header), b""
        for s in self.sections:
            table += HEADER.pack(
                s.name,
                s.type,
                s.flags,
                s.address,
                len(body),
                len(s.data),
                s.link,
                s.info,
                0,
                s.entry_size,
            )
            body += s.data
        struct.pack_into("<QQ", body, 32, 0, len(body))
        struct.pack_into("<HHH", body, 56, 0, 64, len(self.sections))
        return bytes(body + table)


class Core(Elf):
    def __init__(self, case):
        super().__init__(core_of(case).read_bytes())
        (self.image,) = self.of_type(IMAGE)
        self.cubin = Elf(self.image.data)
        self.grid = self.of_type(GRIDS)[0]
        (self.entry,) = self.grid.get("Q", 24)
        (self.words,) = self.of_type(PARAMETERS)[0].get("Q")

    def kernel(self):
        return next(s for s in self.cubin.sections if s.address == self.entry)

    def write_memory(self, address, data):
        section = next(s for s in self.of_type(GLOBAL) if 0 <= address - s.address < len(s.data))
        section.data[address - section.address : address - section.address + len(data)] = data

    def add_symbol(self, name, kind, address, size):
        names = self.cubin.named(".strtab").data
        self.cubin.named(".symtab").data += SYMBOL.pack(len(names), kind, 0, 1, address, size)
        names += name.encode() + b"\0"

    def rename(self, old, new):
        symbols, names = self.cubin.named(".symtab"), self.cubin.named(".strtab").data
        for at in symbols.entries():
            if names[symbols.get("I", at)[0] :].split(b"\0")[0].endswith(old.encode()):
                symbols.set("I", at, len(names))
        names += new.encode() + b"\0"

    def restart(self):
        """Puts every lane back at the kernel's first instruction, with no registers."""
        self.drop(REGISTERS, BACKTRACE, CONVERGENCE)
        for warps in self.of_type(WARPS):
            for at in warps.entries():
                warps.set("I", at + 16, *warps.get("I", at + 12))
        for lanes in self.of_type(LANES):
            for at in lanes.entries():
                lanes.set("Q", at, self.entry)
                lanes.set("IIII", at + 36, 0, 0, 0, 1)

    def save(self, path):
        self.image.data = bytearray(bytes(self.cubin))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(self))
        return path
