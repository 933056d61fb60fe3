"""Builds code objects and their DWARF byte by byte."""

import struct
import zlib

TEXT = 0x1000
S_BARRIER = struct.pack("<I", 0xBF8A0000)
SHF_COMPRESSED = 0x800

UNIT, NAMESPACE, FUNCTION, INLINED, BLOCK = 0x11, 0x39, 0x2E, 0x1D, 0x0B
PARAMETER, STRUCTURE, POINTER, TYPEDEF, BASE_TYPE, LABEL = 0x05, 0x13, 0x0F, 0x16, 0x24, 0x0A
# Attributes, each with its form.
SIBLING, NAME, SHARED_NAME, LINKAGE_NAME = (0x01, 0x13), (0x03, 0x08), (0x03, 0x0E), (0x6E, 0x0E)
TYPE, ORIGIN, SIZE, ENCODING = (0x49, 0x13), (0x31, 0x13), (0x0B, 0x0B), (0x3E, 0x0B)
LOW_PC, HIGH_PC, RANGES, LINES = (0x11, 0x01), (0x12, 0x06), (0x55, 0x17), (0x10, 0x17)
LOCATION, LOCATION_LIST, FLAG = (0x02, 0x18), (0x02, 0x17), (0x3F, 0x19)
PCS = LOW_PC, HIGH_PC
UNIT_HEADER_SIZE = 11


def uleb(number):
    return bytes([number & 0x7F | 0x80]) + uleb(number >> 7) if number >> 7 else bytes([number])


def u32(number):
    return struct.pack("<I", number)


def pcs(start=TEXT, size=1 << 20):
    return struct.pack("<QI", start, size)


def abbreviation(code, tag, has_children, *attributes):
    pairs = b"".join(uleb(name) + uleb(form) for name, form in attributes)
    return uleb(code) + uleb(tag) + bytes([has_children]) + pairs + b"\0\0"


def unit(entries):
    """Of DWARF 4."""
    return struct.pack("<IHIB", 7 + len(entries), 4, 0, 8) + entries


class Dwarf:
    """One unit, which covers the code. add() returns an entry's offset."""

    def __init__(self):
        self.codes, self.entries = {}, bytearray()
        self.add(UNIT, (*PCS, LINES), pcs() + u32(0), children=True)

    @property
    def offset(self):
        return UNIT_HEADER_SIZE + len(self.entries)

    def add(self, tag, attributes=(), values=b"", children=False, times=1):
        offset = self.offset
        code = self.codes.setdefault((tag, children, *attributes), len(self.codes) + 1)
        self.entries += (uleb(code) + values) * times
        return offset

    def close(self, times=1):
        self.entries += bytes(times)

    def sections(self, **others):
        table = b"".join(abbreviation(code, *key) for key, code in self.codes.items())
        return {"info": unit(self.entries + b"\0"), "abbrev": table + b"\0", **others}


def line_table(program=b"", folder=b"/src", files=b"a.hip\0\1\0\0"):
    """Of DWARF 4. PROGRAM starts at line 7 of the first file, and the first byte of code."""
    header = bytes([1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
    header += folder + b"\0\0" + files + b"\0"
    start = b"\0\x09\x02" + struct.pack("<Q", TEXT) + b"\x03\x06\x01"
    end = b"\x02" + uleb(1 << 20) + b"\0\1\1"
    body = struct.pack("<HI", 4, len(header)) + header + start + program + end
    return u32(len(body)) + body


def explosive_symbol(steps):
    """Each step doubles its text."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return b"_Z1f1AIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in digits[:steps]).encode()


def symbol_table(symbols):
    """Each is a name, an address, a size and whether it is a function."""
    names, table = bytearray(1), bytearray(24)
    for name, address, size, is_function in symbols:
        table += struct.pack("<IBBHQQ", len(names), 0x11 + is_function, 0, 1, address, size)
        names += name + b"\0"
    return {".symtab": table, ".strtab": names}


def code_object(
    debug=None, text=S_BARRIER * 64, symbols=None, metadata=b"", compress=False, empty_sections=0
):
    """DEBUG maps names, less their ".debug_", to bytes. By default one function covers the code."""
    sections = symbol_table(symbols or [(b"kernel", TEXT, len(text), True)])
    sections.update({f".debug_{name}": data for name, data in (debug or {}).items()})
    names = b"\0.shstrtab\0" + b"".join(name.encode() + b"\0" for name in sections)
    note = struct.pack("<III", 7, len(metadata), 32) + b"AMDGPU\0\0" + metadata
    body = bytearray(TEXT) + text + note
    headers = bytes(64)
    for name, data in {".shstrtab": names, **sections}.items():
        flags = SHF_COMPRESSED if compress and name.startswith(".debug_") else 0
        if flags:
            data = struct.pack("<IIQQ", 1, 0, len(data), 1) + zlib.compress(data, 1)
        body += bytes(-len(body) % 8)
        where = names.index(name.encode() + b"\0"), 3 if name == ".shstrtab" else 1, flags, 0
        headers += struct.pack("<IIQQQQIIQQ", *where, len(body), len(data), 0, 0, 1, 0)
        body += data
    body += bytes(-len(body) % 8)
    count = len(headers) // 64 + empty_sections
    start = b"\x7fELF\2\1\1\x40" + bytes(8)
    start += struct.pack("<HHIQQQIHHHHHH", 3, 224, 1, 0, 64, len(body), 0, 64, 56, 2, 64, count, 1)
    start += struct.pack("<IIQQQQQQ", 1, 5, TEXT, TEXT, TEXT, len(text), len(text), 4096)
    start += struct.pack("<IIQQQQQQ", 4, 4, TEXT + len(text), 0, 0, len(note), len(note), 4)
    body[: len(start)] = start
    return bytes(body + headers + bytes(64 * empty_sections))
