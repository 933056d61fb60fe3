"""Builds cores and logs byte by byte, with counts that no writer of ours would give."""

import base64
import functools
import struct

from test_dump_format import PT_LOAD, PT_NOTE, documented

QUEUE, RING, SAVE_AREA, RUNTIME = 0x10_0000, 0x1000_0000, 0x1_0000_0000, 0x20_0000
EM_X86_64, EM_AMDGPU = 62, 224


def note(owner, kind, data=b""):
    owner += b"\0"
    padded = (part + bytes(-len(part) % 4) for part in (owner, data))
    return struct.pack("<III", len(owner), len(data), kind) + b"".join(padded)


def elf_header(kind, machine, segment_count, section_offset=0):
    fields = kind, machine, 1, 0, 64, section_offset, 0, 64, 56, segment_count, 64, 0, 0
    return b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHIQQQIHHHHHH", *fields)


def segment(kind, offset, address, size):
    return struct.pack("<IIQQQQQQ", kind, 5, offset, address, 0, size, size, 4)


def core(notes=b"", memory=None, machine=EM_X86_64):
    """MEMORY maps addresses to bytes."""
    parts = [(PT_NOTE, 0, notes), *((PT_LOAD, *each) for each in (memory or {}).items())]
    start, offset = elf_header(4, machine, len(parts)), 64 + 56 * len(parts)
    for kind, address, data in parts:
        start += segment(kind, offset, address, len(data))
        offset += len(data)
    return start + b"".join(data for _, _, data in parts)


def own_notes(facts=b"", images=b""):
    header = struct.pack("<IIQQQQQ", 1, 0, 1 << 40, 0, 0, 0, 0)
    parts = enumerate((header, facts, images), 0x53480001)
    return b"".join(note(b"SHMEMCAP", *part) for part in parts)


def fact(table, **fields):
    record = table.encode() + b"\0"
    for column, value in fields.items():
        kind, data = (
            (2, value + b"\0") if isinstance(value, bytes) else (1, struct.pack("<q", value))
        )
        record += column.encode() + struct.pack("<BBI", 0, kind, len(data)) + data
    return struct.pack("<I", len(record)) + record


def gpu_note(devices=1, queues=1, xccs=1, ring_size=0, runtime=0):
    """Of gfx942s, whose queues are all the same one."""
    data = struct.pack("<QIIQIIIIQQ", 1, 1, 14, 16, devices, 128, queues, 64, runtime, 0)
    data += struct.pack("<56xI28xI16xI16x", 1, 90402, xccs) * devices
    addresses = RING, QUEUE + 56, QUEUE + 128, SAVE_AREA
    for number in range(queues):
        data += struct.pack("<8xQQQQIIIII4x", *addresses, number, 1, ring_size, 2, 0xFFFF_F000)
    return note(b"AMDGPU", 33, data)


def queue_memory(waves=0, packets=0, pc=None):
    """Without a PC, only the control stack lists the waves: their registers are left out."""
    smallest_wave, wave_size, lone_wave = 0x8000_0040, 2304, 0x3_0000
    control = struct.pack("<8xI", smallest_wave) + struct.pack("<I", lone_wave) * waves
    size = min(waves * wave_size, 0xF000_0000)
    header = struct.pack("<IIII48x", 64, len(control), 64 + len(control) + size, size)
    record = struct.pack("<2112x4xQq172x", pc, -1) if pc else b""
    return {
        QUEUE: struct.pack("<56xQ192x", packets),
        RING: struct.pack("<H62x", 2) * packets,
        SAVE_AREA: header + control + record * waves,
    }


def code_list(count, uri, last_leads_to=0):
    """The runtime's list, whose nodes follow each other from RUNTIME + 64."""
    first = RUNTIME + 64
    links = [*range(first + 40, first + 40 * count, 40), last_leads_to]
    nodes = b"".join(struct.pack("<QQ8xQ8x", 1 << 40, first + 40 * count, link) for link in links)
    return {RUNTIME: struct.pack("<QQ48x", 10, first) + nodes + uri + b"\0"}


def thread_note(tid, pc=0, frame_pointer=0):
    registers = [0] * 28
    registers[4], registers[16], registers[19] = frame_pointer, pc, frame_pointer
    return note(b"CORE", 1, struct.pack("<32xi76x28Q", tid, *registers))


def files_note(ranges, count=None):
    entries = b"".join(struct.pack("<QQQ", start, end, 0) for start, end in ranges)
    header = struct.pack("<QQ", count or len(ranges), 4096)
    return note(b"CORE", 0x46494C45, header + entries + b"/no/such.so\0" * len(ranges))


def library(names, symbols, size):
    """As it is loaded. Each symbol is the offset of a name, an address and a size."""
    table = bytes(24) + b"".join(
        struct.pack("<IBBHQQ", n, 0x12, 0, 1, *rest) for n, *rest in symbols
    )
    hashes, strings = 0x200, 0x210 + len(table)
    tags = 4, hashes, 6, 0x210, 5, strings, 10, len(names), 11, 24, 0, 0
    start = (
        elf_header(3, EM_X86_64, 2) + segment(PT_LOAD, 0, 0, size) + segment(2, 0x100, 0x100, 96)
    )
    start = (start.ljust(0x100, b"\0") + struct.pack("<12Q", *tags)).ljust(hashes, b"\0")
    return (start + struct.pack("<II8x", 1, len(symbols) + 1) + table + names).ljust(size, b"\0")


@functools.lru_cache(maxsize=None)
def log_weights():
    mix = documented("mix")
    return [[mix(0, 256 * position + byte) for byte in range(128)] for position in range(246)]


def log_line(dump_id, index, kind, payload=b""):
    record = struct.pack("<QIBB160s", dump_id, index, kind, len(payload), payload)
    line = b"@shmemcap/log1" + base64.b64encode(record)
    total = sum(map(list.__getitem__, log_weights(), line))
    return line + base64.b64encode((total % 2**48).to_bytes(6, "big")) + b";\n"


def logged(dump_id, data):
    pieces = [data[at : at + 160] for at in range(0, len(data), 160)]
    lines = (log_line(dump_id, index, 1, piece) for index, piece in enumerate(pieces))
    name, end = log_line(dump_id, 0, 0, b"%d" % dump_id), log_line(dump_id, len(pieces), 2)
    return name + b"".join(lines) + end
