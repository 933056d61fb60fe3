#!/usr/bin/env python3
"""Compares the instruction decoder with a listing from `llvm-objdump -d`, read from stdin.

Checks the length of every instruction, and the name, operands and modifiers of each that can be
stepped. Counts the wait loops that can be stepped whole. Exits 1 on any disagreement.
"""

import argparse
import collections
import json
import re
import struct
import subprocess
import sys

SHORT_LOOP = 128  # instructions
LINE = re.compile(r"\t(\S.*?)\s*// ([0-9A-F]+):((?: [0-9A-F]{8})+)")
NONE, SCALAR, VECTOR, CONSTANT, SPECIAL = range(5)
NAMED = {"flat_scratch": 102, "xnack_mask": 104, "vcc": 106, "exec": 126}
FILES = {"s": (SCALAR, 0), "ttmp": (SCALAR, 108), "v": (VECTOR, 0), "a": (VECTOR, 256)}
SPECIALS = {"src_shared_base": 235, "src_shared_limit": 236, "src_private_base": 237}
SPECIALS.update(src_private_limit=238, src_vccz=251, src_execz=252, src_scc=253)
SPECIALS.update(src_flat_scratch_base_lo=230, src_flat_scratch_base_hi=231)
PARTS = ["DWORD", "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1"]
FILLS = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]
DPP = {"row_shl": 0x100, "row_shr": 0x110, "row_ror": 0x120, "row_newbcast": 0x150}
DPP.update(wave_shl=0x12F, wave_rol=0x133, wave_shr=0x137, wave_ror=0x13B)
DPP.update(row_mirror=0x140, row_half_mirror=0x141, row_share=0x150, row_xmask=0x160)
HARDWARE = {"MODE": 1, "SH_MEM_BASES": 15, "MEM_BASES": 15, "FLAT_SCR_LO": 20, "FLAT_SCR_HI": 21}
HARDWARE.update(SCRATCH_BASE_LO=20, SCRATCH_BASE_HI=21, SCHED_MODE=26, IB_STS2=28)
HARDWARE.update(SHADER_CYCLES=29, SHADER_CYCLES_LO=29, SHADER_CYCLES_HI=30)
# One table serves gfx10.1 and gfx10.3, and LLVM names some products by their operands' signs.
OTHER_NAMES = {"v_mac_legacy_f32": "v_fmac_legacy_f32", "v_mad_legacy_f32": "v_fma_legacy_f32"}
OTHER_NAMES.update(v_dot4_i32_i8="v_dot4_i32_iu8", v_dot8_i32_i4="v_dot8_i32_iu4")
CARRIES = re.compile(r"v_(\w+_co_|mad_.64_.32|div_scale)")
# These name an operand that the listing leaves out.
IMPLIED_LAST = re.compile(
    r"s_(addc|subb|..._co_ci|cselect|cmov|addk|mulk|bitset|\w+exec_b)|mac_|c_[fi]|acc_|accum"
)

Operand = collections.namedtuple("Operand", "kind number words constant part fill negate absolute")


class Disagreement(Exception):
    pass


def expect(ours, theirs, what):
    if ours != theirs:
        raise Disagreement(f"{what} is {ours}, not {theirs}")


def register(text):
    """The kind, number and width of a register, or None."""
    name, half = re.fullmatch(r"(.*?)(_lo|_hi)?", text).groups()
    if name in NAMED:
        return SCALAR, NAMED[name] + (half == "_hi"), 1 if half else 2
    if text == "m0":
        return SCALAR, 124, 1
    match = re.fullmatch(r"(s|ttmp|v|a)\[?(\d+)(?::(\d+)\])?", text)
    if not match:
        return None
    kind, first = FILES[match[1]]
    return kind, first + int(match[2]), int(match[3] or match[2]) - int(match[2]) + 1


def constant_bits(text, words, name, is_long):
    if "." in text:
        is_double = words == 2 and not name.startswith("v_pk_")
        form = "<d" if is_double else "<e" if name.endswith("f16") else "<f"
        return int.from_bytes(struct.pack(form, float(text)), "little")
    value = int(text, 0)
    if re.match("s_(movk|cmovk|addk|mulk|cmpk_.._i)", name):
        value = (value ^ 0x8000) - 0x8000
    elif words == 2 and text.startswith("0x") and value < 1 << 32 and not is_long:
        if name.endswith("f64"):
            value <<= 32
        elif name.endswith("i64"):
            value = (value ^ 1 << 31) - (1 << 31)
    return value % (1 << 32 * words)


def compare_operand(decoded, ours, text):
    match = re.fullmatch(r"(-(?![\d.])|neg\()?(\|)?(sext\()?(?:lit(?:64)?\()?(.*?)[|)]*", text)
    negate, absolute, extend, text = match.groups()
    if text.endswith((".l", ".h")):
        if decoded["computed"]:
            expect(PARTS[ours.part] == "WORD_1", text[-1] == "h", f"the half of {text}")
        text = text[:-2]
    text = "0" if text == "null" else text
    if decoded["computed"]:
        expect((ours.negate, ours.absolute), (bool(negate), bool(absolute)), "sign")
        if extend:
            expect(ours.fill, 1, "extension")
    if text in SPECIALS:
        expect(ours[:2], (SPECIAL, SPECIALS[text]), text)
    elif register(text) and "f8f6f4" in decoded["name"] and "wmma" in decoded["name"]:
        expect(ours[:2], register(text)[:2], text)  # the decoder takes the widest format
    elif register(text):
        expect(ours[:3], register(text), text)
    else:
        expect(ours.kind, CONSTANT, f"the kind of {text}")
        mask = 0xFFFF if re.search("^v_(?!pk|dot|mad_.32).*[biu]16$", decoded["name"]) else -1
        if decoded["computed"]:
            theirs = constant_bits(text, ours.words, decoded["name"], "lit64" in match[0])
            expect(ours.constant & mask, theirs & mask, text)


def split(text):
    """The mnemonic, the operands and the modifiers."""
    name, _, rest = re.sub(r" /\*.*?\*/", "", text).partition(" ")
    words = re.findall(r"(?:\([^)]*\)|\[[^\]]*\]|[^\s,])+,?", rest)
    count = sum(word.endswith(",") for word in words) + 1
    operands = [word.rstrip(",") for word in words[:count]]
    modifiers = dict(word.partition(":")[::2] for word in words[count:])
    return re.sub("dual_|(_e32|_e64|_sdwa|_dpp)+$", "", name), operands, modifiers


def bit_list(text, width=1):
    return sum(int(item) << width * i for i, item in enumerate(text.strip("[]").split(",")))


def index_modes(text):
    return sum(1 << i for i, mode in enumerate(["SRC0", "SRC1", "SRC2", "DST"]) if mode in text)


def compare_immediate(decoded, operands):
    """Checks and removes the operand that the decoder holds as a field, if there is one."""
    name, ours = decoded["name"], decoded["immediate"]
    if re.match("s_(c?branch|call)", name):
        expect(ours, ((int(operands.pop(), 0) & 0xFFFF ^ 0x8000) - 0x8000) * 4, "distance")
    elif re.match("s_[gs]etreg", name):
        fields = operands.pop(1 if "get" in name else 0)[6:-1].split(", ")
        number, shift, size = (fields + ["0", "32"])[:3]
        expect(ours >> 6, int(shift) | int(size) - 1 << 5, "bits")
        number = re.sub("HW_REG_(WAVE_)?", "", number)
        if number in HARDWARE or ours & 63 == HARDWARE["MODE"]:
            expect(ours & 63, HARDWARE.get(number), "register")
    elif name == "s_add_pc_i64":
        expect(
            ours % 2**32,
            int(operands[0].replace("lit64", "").strip("lit()"), 0) % 2**32,
            "distance",
        )
    elif name.startswith("s_sendmsg_rtn"):
        expect(decoded["is_clock"], "GET_REALTIME" in operands.pop(), "clock")
    elif re.match("s_set_gpr_idx_(on|mode)", name):
        expect(ours, index_modes(operands.pop()), "modes")
    elif name.startswith("s_sendmsg"):
        expect(ours & 15 == 1, "MSG_INTERRUPT" in operands.pop(), "message")
    elif name.startswith("s_barrier_") and name != "s_barrier_wait":
        pass
    elif (
        operands
        and operands[-1] != "null"
        and not any(operand[0] for operand in decoded["operands"])
    ):
        expect(ours, int(operands.pop(), 0) & 0xFFFF, "field")


def swizzle_pattern(text):
    """The lane that each of 32 lanes reads."""
    kind, *fields = text[8:-1].split(",")
    if kind == "BITMASK_PERM":
        bits = fields[0].strip('"')[::-1]
        return [
            sum({"0": 0, "1": 1 << i, "p": n & 1 << i, "i": ~n & 1 << i}[bits[i]] for i in range(5))
            for n in range(32)
        ]
    if kind == "QUAD_PERM":
        return [n & ~3 | int(fields[n & 3]) for n in range(32)]
    size = int(fields[0])
    if kind == "BROADCAST":
        return [n & -size | int(fields[1]) for n in range(32)]
    return [n ^ (size if kind == "SWAP" else size - 1) for n in range(32)]


def compare_swizzle(ours, text):
    if ours < 0x8000:
        lanes = [((n & ours | ours >> 5) ^ ours >> 10) & 31 for n in range(32)]
    else:
        lanes = [n & ~3 | ours >> 2 * (n & 3) & 3 for n in range(32)]
    if ours < 0xC000:
        expect(lanes, swizzle_pattern(text), "pattern")


def access_size(name):
    if name.startswith("ds_"):
        return int(re.search(r"_(?:b|i|u|f|bf)(\d+)", name)[1]) // (4 if "_pk_" in name else 8)
    if "atomic" in name:
        return 8 if re.search("_x2|64", name) else 4
    if re.search(r"_[biu]\d+$", name):
        return int(re.search(r"\d+$", name)[0]) // 8
    return (
        1 if "byte" in name else 2 if "short" in name else 4 * int(name.partition("dwordx")[2] or 1)
    )


def memory_operands(decoded, ours, operands, modifiers):
    """Checks a memory instruction's modifiers, and gives its operands in the listing's order."""
    name = decoded["name"]
    result, _, address, data, base, offset = ours
    text = modifiers.pop("offset", "0")
    if name.startswith("s_") and "time" not in name and not register(operands[-1]):
        text = operands.pop().replace("null", text)
    if text.startswith("swizzle"):
        compare_swizzle(decoded["immediate"], text)
    else:
        pair = int(modifiers.pop("offset0", 0)) + 256 * int(modifiers.pop("offset1", 0))
        expect(decoded["immediate"], int(text, 0) + pair, "offset")
    bypasses = any([modifiers.pop(bit, None) == "" for bit in ("glc", "scc", "sc0", "sc1")])
    bypasses |= modifiers.pop("scope", "SCOPE_CU") != "SCOPE_CU"
    if not re.search("time|permute|swizzle|_tr|waveid", name):
        expect(decoded["coherent"], bypasses or bool(re.search("^ds_|atomic", name)), "coherence")
        expect(decoded["access_size"], access_size(name), "access size")
    expect(decoded["lds"], modifiers.pop("lds", None) == "" or "_lds_" in name, "lds")
    for bit in "idxen", "offen", "scale_offset":
        expect(decoded[bit], modifiers.pop(bit, None) == "", bit)
    for hint in "slc", "dlc", "nt", "nv", "th":
        modifiers.pop(hint, None)
    if not name.startswith(("s_", "buffer_")):
        return [result, address, data, base]
    if data.kind:
        expect(bool(result.kind), "atomic" in name and decoded["returns"], "returning")
    return [data if data.kind else result, address, base, offset]


def compare_dpp(decoded, modifiers):
    control = selectors = None
    for key in list(modifiers):
        if key == "quad_perm":
            control = bit_list(modifiers.pop(key), 2)
        elif key == "row_bcast":
            control = 0x142 + (modifiers.pop(key) == "31")
        elif key == "dpp8":
            selectors = bit_list(modifiers.pop(key), 3)
        elif key in DPP:
            control = DPP[key] + int(modifiers.pop(key) or 0)
    theirs = None
    if control is not None:
        masks = [int(modifiers.pop(key), 0) for key in ("row_mask", "bank_mask")]
        theirs = [control, *masks, 0]
        expect(decoded["bound_ctrl"], bool(modifiers.pop("bound_ctrl", None)), "bound_ctrl")
    elif selectors is not None:
        theirs = [0x200, 15, 15, selectors]
    if theirs:
        expect(decoded["fi"], bool(modifiers.pop("fi", None)), "fi")
    expect(decoded.get("dpp"), theirs, "dpp")


def compare_parts(decoded, ours, modifiers):
    name, result, sources = decoded["name"], ours[0], ours[2:5]
    if name.startswith(("v_pk_", "v_dot")) and "c_" not in name:
        used = (1 << sum(bool(source.kind) for source in sources)) - 1
        expect(decoded["op_sel"] & used, bit_list(modifiers.pop("op_sel", "0")), "op_sel")
        theirs = bit_list(modifiers.pop("op_sel_hi", "1,1,1")) & used
        expect(decoded["op_sel_hi"] & used, theirs, "op_sel_hi")
    elif "src0_sel" in modifiers:
        for operand, key in (result, "dst_sel"), (sources[0], "src0_sel"), (sources[1], "src1_sel"):
            expect(PARTS[operand.part], modifiers.pop(key, "DWORD"), key)
        expect(FILLS[result.fill], modifiers.pop("dst_unused", FILLS[0]), "dst_unused")
    elif decoded["names_halves"]:
        modifiers.pop("op_sel", None)
    else:
        present = [source for source in sources if source.kind] + [result]
        picks = sum((PARTS[operand.part] == "WORD_1") << i for i, operand in enumerate(present))
        theirs = bit_list(modifiers.pop("op_sel", "0"))
        expect(picks, theirs & 3 if re.match("v_mad_.32_.16", name) else theirs, "op_sel")


def compare_vector_modifiers(decoded, ours, modifiers):
    compare_dpp(decoded, modifiers)
    if re.match("v_permlanex?16(_var)?_b32", decoded["name"]):
        theirs = bit_list(modifiers.pop("op_sel", "0")) & 3
        expect(decoded["fi"] | decoded["bound_ctrl"] << 1, theirs, "op_sel")
    if not decoded["computed"] or "permlane" in decoded["name"]:
        modifiers.clear()
        return
    compare_parts(decoded, ours, modifiers)
    scale = {"2": 1, "4": 2}.get(modifiers.pop("mul", None), 3 * bool(modifiers.pop("div", None)))
    expect(decoded["scale"], scale, "scale")
    expect(decoded["clamp"], modifiers.pop("clamp", None) == "", "clamp")
    expect(decoded["immediate"], int(modifiers.pop("bitop3", "0"), 0), "truth table")


def compare_fields(decoded, text):
    name, operands, modifiers = split(text)
    ours = [Operand(*fields) for fields in decoded["operands"]]
    decoded["names_halves"] = bool(re.search(r"\d\.[lh]", text))
    if re.match("v_(mfma|wmma)_scale", name):
        name, operands = re.sub("_scale(16)?", "", name), operands[:-2]
    ours_name = re.sub("_gfx12$|^global_(?=cluster_)", "", decoded["name"])
    expect(ours_name, name if name == ours_name else OTHER_NAMES.get(name, name), "name")
    if decoded["no_effect"] or name.startswith("s_endpgm"):
        return
    if name.startswith("v_"):
        compare_vector_modifiers(decoded, ours, modifiers)
    elif re.search("^ds_(?!nop)|load|store|atomic|time", name):
        decoded["returns"] = bool(re.search(r" (glc|sc0)|_RETURN", text))
        ours = memory_operands(decoded, ours, operands, modifiers)
    else:
        compare_immediate(decoded, operands)
    expect({}, modifiers, "other modifiers")
    if name.startswith("v_cmpx") and len(operands) == 2:
        expect(ours.pop(0)[:2], (SCALAR, NAMED["exec"]), "result")
    # As a result, the null register is no operand. As a source it is the constant 0.
    results = (not name.startswith(("s_cmp", "s_bitcmp", "v_cmpx"))) + bool(CARRIES.search(name))
    if not ours[0].kind or CARRIES.search(name):
        operands = [text for i, text in enumerate(operands) if text != "null" or i >= results]
    ours = [operand for operand in ours if operand.kind]
    operands = [operand for operand in operands if operand != "off"]
    if name == "v_cndmask_b32" and len(operands) == 3:  # a dual one implies vcc_lo
        operands.append("vcc_lo")
    if IMPLIED_LAST.search(name) and "mfmac" not in name:
        ours = ours[: len(operands)]
    expect(len(ours), len(operands), "operand count")
    for operand, operand_text in zip(ours, operands):
        compare_operand(decoded, operand, operand_text)


def compare(decoded, words, text):
    expect(decoded and decoded["size"], 4 * len(words.split()), "length")
    if decoded["steps"]:
        first, is_dual, second = text.partition(" :: ")
        compare_fields(decoded, first)
        expect("second" in decoded, bool(is_dual), "dual issue")
        if is_dual:
            compare_fields({**decoded, **decoded["second"]}, second)


def is_wait_loop(texts):
    if any(re.search("^\\w*(store|ds_write|endpgm)", text) for text in texts):
        return False
    return any(re.search("^s_sleep|load.* (glc|scc|sc0|sc1|scope:)|atomic", text) for text in texts)


def read_listing(lines):
    """How often each encoding occurs, its text, and the encodings in each short wait loop."""
    counts, texts, loops = collections.Counter(), {}, []
    recent = collections.deque(maxlen=SHORT_LOOP)
    for match in filter(None, map(LINE.match, lines)):
        text, address, words = match[1], int(match[2], 16), match[3]
        if text.startswith("."):
            continue
        counts[words] += 1
        texts[words] = text
        recent.append((address, words))
        if text.startswith(("s_cbranch", "s_branch")) and int(words[5:9], 16) >= 0x8000:
            target = address + 4 + (int(words[5:9], 16) - 0x10000) * 4
            body = [each for at, each in recent if at >= target]
            if recent[0][0] <= target and is_wait_loop([texts[each] for each in body]):
                loops.append(body)
    return counts, texts, loops


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help="such as gfx942 or gfx1100")
    parser.add_argument("--wave64", action="store_true", help="on a GPU that also has wave32")
    parser.add_argument("--decoder", default="build/tests/print_instructions")
    options = parser.parse_args()
    counts, texts, loops = read_listing(sys.stdin)
    if not counts:
        sys.exit("no instructions in the listing")
    lanes = "64" if options.wave64 or options.target.startswith("gfx9") else "32"
    output = subprocess.check_output(
        [options.decoder, options.target, lanes], input="\n".join(texts), text=True
    )
    disagreements, unsupported = 0, set()
    for words, line in zip(texts, output.splitlines()):
        decoded = json.loads(line)
        if not (decoded and decoded["steps"]):
            unsupported.add(words)
        try:
            compare(decoded, words, texts[words])
        except (Disagreement, ValueError) as error:
            disagreements += 1
            print(f"{texts[words]} //{words}: {error}")
    names = sorted({texts[words].split()[0] for words in unsupported})
    print(f"{sum(counts.values())} instructions, {len(counts)} distinct, {disagreements} disagree")
    print(f"{sum(counts[words] for words in unsupported)} cannot be stepped", *names)
    whole = sum(unsupported.isdisjoint(body) for body in loops)
    print(f"{whole} of {len(loops)} wait loops can be stepped")
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
