"""The ways in which a snapshot's bytes get wrapped on their way to a user."""

import base64
import bz2
import ctypes
import gzip
import io
import json
import lzma
import pickle
import tarfile
import zipfile

ZSTD_CHECKSUM_FLAG = 201


def zstd(data):
    """Python has no module for it, but libarchive brings the library."""
    library = ctypes.CDLL("libzstd.so.1")
    library.ZSTD_createCCtx.restype = ctypes.c_void_p
    library.ZSTD_compress2.restype = ctypes.c_size_t
    context = ctypes.c_void_p(library.ZSTD_createCCtx())
    library.ZSTD_CCtx_setParameter(context, ZSTD_CHECKSUM_FLAG, 1)
    out = ctypes.create_string_buffer(len(data) + len(data) // 128 + 128)
    capacity, size = ctypes.c_size_t(len(out)), ctypes.c_size_t(len(data))
    n_written = library.ZSTD_compress2(context, out, capacity, data, size)
    library.ZSTD_freeCCtx(context)
    return out.raw[:n_written]


COMPRESSORS = {"gzip": gzip.compress, "zstd": zstd, "xz": lzma.compress, "bzip2": bz2.compress}


class Unseekable(io.BytesIO):
    def seek(self, *arguments):
        raise OSError


def zipped(files, method=zipfile.ZIP_DEFLATED, out=None):
    out = out or io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def torch_saved(data):
    """Like torch.save(): uncompressed, with each file's size stated only after it."""
    files = {"archive/data.pkl": data, "archive/byteorder": b"little", "archive/version": b"3\n"}
    return zipped(files, zipfile.ZIP_STORED, Unseekable())


def torch_saved_without_zip(data):
    headers = [0x1950A86A20F9469CFC6C, 1001, {"protocol_version": 1001, "little_endian": True}]
    return b"".join(pickle.dumps(each, 2) for each in headers) + data + pickle.dumps([], 2)


def page(data, view="Active Memory Timeline"):
    """Like trace_plot() and segment_plot(), which differ only in the view."""
    padded = data + bytes(3 - len(data) % 3)
    files = json.dumps([{"name": "snapshot.pickle", "base64": base64.b64encode(padded).decode()}])
    script = f"const local_files = {files}\nadd_local_files(local_files, {view!r})"
    return f'\n<!DOCTYPE html>\n<html>\n<script type="module">\n{script}\n</script>\n'.encode()


WRAPPERS = {
    **COMPRESSORS,
    "torch-save": torch_saved,
    "old-torch-save": torch_saved_without_zip,
    "zip": lambda data: zipped({"snapshot.pickle": data}),
    "tar": lambda data: tarred({"snapshot.pickle": data}),
    "page": page,
}
