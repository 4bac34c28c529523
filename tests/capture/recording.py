"""Reads .whyoom files by docs/reference/recording-format.md, and shares no code with ours."""

import struct
from collections import defaultdict, namedtuple

CHUNK_SIZE = 65536
HEADER = struct.Struct("<8sIIqQQQ6QQQQQ")
CHUNK_HEAD = struct.Struct("<QQQ8x")
RECORD = struct.Struct("<BBHIQIHHII")
ORIGIN_FIELDS = struct.Struct("<I4xI22xH4x")
STRING, FRAME, STACK, QUEUE, THREAD, PROPERTY = range(1, 7)
ORIGIN, SHAPE, MODULE = range(7, 10)
ALLOC, FREE_COMPLETED, FREE, OOM, SNAPSHOT, STEP, CLOCK = 1, 3, 4, 9, 10, 32, 36
DESCRIBED = 64

Record = namedtuple("Record", "type device stack address size thread time_us shape module")


class Recording:
    def __init__(self, path):
        self.data = path.read_bytes()
        fields = HEADER.unpack_from(self.data)
        self.magic, self.version, self.flags, _, self.pid, symbols, generation = fields[:7]
        history, events, self.n_folded = fields[7 + 3 * (generation % 2) :][:3]
        self.n_events, self.n_lost, self.n_ooms, self.n_steps = fields[13:]
        self.symbols = self._read_symbols(symbols)
        self.history = list(self._read_records(history))
        self.events = list(self._read_records(events))

    def _payloads(self, link):
        while link:
            start = link % (1 << 24) * CHUNK_SIZE
            found, following, used = CHUNK_HEAD.unpack_from(self.data, start)
            assert found == link
            yield self.data[start + CHUNK_HEAD.size :][:used]
            link = following

    def _read_symbols(self, link):
        symbols = defaultdict(lambda: [b""])
        for payload in self._payloads(link):
            at = 0
            while at < len(payload):
                kind, size = struct.unpack_from("<II", payload, at)
                symbols[kind].append(payload[at + 8 : at + 8 + size])
                at += 8 + (size + 7) // 8 * 8
        return symbols

    def _read_records(self, link):
        for payload in self._payloads(link):
            for fields in RECORD.iter_unpack(payload):
                kind, device, queue, stack, address, low, high, thread, time_us, extra = fields
                if kind == CLOCK:
                    clock = address
                    continue
                size = low | high << 32 | (extra << 48 if kind == OOM else 0)
                shape = module = 0
                if kind & DESCRIBED:
                    kind -= DESCRIBED
                    shape = queue | thread << 16
                    stack, module, thread = ORIGIN_FIELDS.unpack(self.symbols[ORIGIN][stack])
                time_us += clock
                yield Record(kind, device, stack, address, size, thread, time_us, shape, module)

    def shape(self, number):
        """(dtype, dimensions)."""
        data = self.symbols[SHAPE][number]
        (dtype,) = struct.unpack_from("<I", data)
        dimensions = [size for (size,) in struct.iter_unpack("<q", data[8:])]
        return self.symbols[STRING][dtype], dimensions

    def module(self, number):
        """(class, path), from the last symbol that stands for it."""
        modules = [struct.unpack("<3I", data) for data in self.symbols[MODULE][1:]]
        later = [each for each in modules if each[2] == number]
        class_name, path, _ = later[-1] if later else modules[number - 1]
        return self.symbols[STRING][class_name], self.symbols[STRING][path]

    def frames(self, stack):
        """(file, function, line), innermost first."""
        strings = self.symbols[STRING]
        numbers = struct.iter_unpack("<I", self.symbols[STACK][stack])
        frames = [struct.unpack("<IIi", self.symbols[FRAME][number]) for (number,) in numbers]
        return [(strings[file], strings[function], line) for file, function, line in frames]

    def properties(self):
        return dict(text.decode().split("=", 1) for text in self.symbols[PROPERTY][1:])
