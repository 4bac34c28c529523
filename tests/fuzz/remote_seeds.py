"""Seeds of what `whyoom serve` answers, in the form that wo-exercise.h describes."""

import ctypes
import struct
import zlib

GREETING = b"whyoom-serve "
HEADER_SIZE = 30888
CHUNK_HEAD_SIZE = 32
SYMBOLS, HISTORY, EVENTS = range(3)
FINISHED, RUNNING = 1, 2

glib = ctypes.CDLL("libglib-2.0.so.0")
glib.g_variant_parse.restype = glib.g_variant_get_data.restype = ctypes.c_void_p


def serialize(body):
    """`body` is in GVariant's text form."""
    text = f"('ok', <{body}>)".encode()
    variant = ctypes.c_void_p(glib.g_variant_parse(None, text, None, None, None))
    assert variant, body
    return ctypes.string_at(glib.g_variant_get_data(variant), glib.g_variant_get_size(variant))


def stream(*bodies):
    messages = (serialize(body).replace(bytes(1024), b"<0>") for body in bodies)
    return GREETING + b"<next>".join(messages)


def part(chain, chunk, start=0, end=None):
    (link,) = struct.unpack_from("<Q", chunk)
    return f"({chain}, {link}, {start}, {list(chunk[CHUNK_HEAD_SIZE:][start:end])})"


def changes(header, generation, ending, *parts):
    header = bytearray(header.ljust(HEADER_SIZE, b"\0"))
    header[40] = generation
    return f"@(ybaya(yttay)) ({ending}, true, {list(header)}, [{', '.join(parts)}])"


def listing(kind, name, size, is_followed):
    file = f"(b'{name}', {size}, 5, {is_followed}, [b'/run/{name}'])"
    return f"@(ayya(aytxbaay)) (b'/run', {kind}, [{file}])"


def remote_seeds(snapshot, header, symbols, history, first, second):
    """The last five are the chunks of a recording."""
    half = len(snapshot) // 2
    jobs = "@a(xxxayayaya(ixx)) [(7, 1, 0, b'python a.py', b'/a.whyoom', b'', [(0, 512, 1024)])]"
    packed = zlib.compress(serialize(jobs))
    start = part(SYMBOLS, symbols), part(HISTORY, history), part(EVENTS, first, end=64)
    return {
        "folder": stream(
            listing(1, "step_1/rank0.pickle", len(snapshot), "false"),
            f"@(xay) (5, {list(snapshot[:half])})",
            f"@(xay) (5, {list(snapshot[half:])})",
        ),
        "followed": stream(
            listing(0, "rank0.whyoom", 0, "true"),
            changes(header, 0, RUNNING, *start),
            changes(header, 2, RUNNING, part(HISTORY, history), part(EVENTS, first, start=64)),
            changes(header, 2, FINISHED, part(EVENTS, second)),
        ),
        "jobs": stream(jobs, "@a(xayayaybaay) [(7, b'', b'/a', b'/b', true, [b'note'])]"),
        "framed": GREETING + b"framed" + struct.pack("<I", len(packed)) + packed,
    }
