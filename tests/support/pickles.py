"""Snapshot parts as PyTorch builds them, and the ways in which they get pickled."""

import functools
import io
import pickle
import pickletools
import struct

MIB = 1 << 20
BASE = 0x7F00_0000_0000
FRAMES = [
    {"name": "forward", "filename": "model.py", "line": 10},
    {"name": "main", "filename": "train.py", "line": 20},
]


def event(action, addr, size, **more):
    return {"action": action, "addr": addr, "size": size, "stream": 0, "frames": [*FRAMES], **more}


def block(address, size, requested, state="active_allocated", **more):
    sizes = {"size": size, "requested_size": requested}
    return {"address": address, **sizes, "state": state, "frames": [*FRAMES], **more}


def segment(address, blocks, **more):
    total_size = sum(each["size"] for each in blocks)
    return {"device": 0, "address": address, "total_size": total_size, "blocks": blocks, **more}


class LibtorchWriter:
    """Writes like libtorch's C++ pickler.

    It uses protocol 2, memoizes strings by content, memoizes a container after filling it, and
    gives every container exactly one batch, however long or short.
    """

    def __init__(self):
        self.out = bytearray(pickle.PROTO + b"\2")
        self.memo = {}

    def write_memo_opcode(self, short_opcode, long_opcode, slot):
        if slot < 256:
            self.out += short_opcode + bytes([slot])
        else:
            self.out += long_opcode + struct.pack("<I", slot)

    def write_integer(self, value):
        if 0 <= value < 256:
            self.out += pickle.BININT1 + bytes([value])
        elif -(2**31) <= value < 2**31:
            self.out += pickle.BININT + struct.pack("<i", value)
        else:
            size = 8 if value < 2**63 else 9
            self.out += pickle.LONG1 + bytes([size]) + value.to_bytes(size, "little", signed=True)

    def write_items(self, opening, items, closing):
        self.out += opening
        for item in items:
            self.write(item)
        self.out += closing

    def write_object(self, value):
        if isinstance(value, str):
            text = value.encode(errors="surrogatepass")
            self.out += pickle.BINUNICODE + struct.pack("<I", len(text)) + text
        elif isinstance(value, dict):
            items = [part for pair in value.items() for part in pair]
            self.write_items(pickle.EMPTY_DICT + pickle.MARK, items, pickle.SETITEMS)
        elif isinstance(value, list):
            self.write_items(pickle.EMPTY_LIST + pickle.MARK, value, pickle.APPENDS)
        elif len(value) == 2:
            self.write_items(b"", value, pickle.TUPLE2)
        else:
            self.write_items(pickle.MARK, value, pickle.TUPLE)

    def write(self, value):
        key = value if isinstance(value, str) else id(value)
        if value is None:
            self.out += pickle.NONE
        elif isinstance(value, bool):
            self.out += pickle.NEWTRUE if value else pickle.NEWFALSE
        elif isinstance(value, int):
            self.write_integer(value)
        elif isinstance(value, float):
            self.out += pickle.BINFLOAT + struct.pack(">d", value)
        elif key in self.memo:
            self.write_memo_opcode(pickle.BINGET, pickle.LONG_BINGET, self.memo[key])
        else:
            self.write_object(value)
            self.memo[key] = len(self.memo)
            self.write_memo_opcode(pickle.BINPUT, pickle.LONG_BINPUT, self.memo[key])


def dumps_like_libtorch(value):
    writer = LibtorchWriter()
    writer.write(value)
    return bytes(writer.out) + pickle.STOP


def dumps_without_memo(value):
    out = io.BytesIO()
    pickler = pickle.Pickler(out, protocol=4)
    pickler.fast = True
    pickler.dump(value)
    return out.getvalue()


def dumps_optimized(value):
    """Only what is referred to again is memoized."""
    return pickletools.optimize(pickle.dumps(value, protocol=2))


def dumps_with_keys_reversed(value):
    """Shared objects are first met, and so written, in other places."""
    if isinstance(value, dict):
        value = dict(reversed(value.items()))
    return pickle.dumps(value, protocol=4)


WRITERS = {
    **{f"protocol-{n}": functools.partial(pickle.dumps, protocol=n) for n in (2, 3, 4, 5)},
    "libtorch": dumps_like_libtorch,
    "no-memo": dumps_without_memo,
    "optimized": dumps_optimized,
    "reversed": dumps_with_keys_reversed,
}
