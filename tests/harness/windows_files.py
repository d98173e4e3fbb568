"""windows_files.py FATBIN FOLDER: writes the host files of Windows around device code, for the tests and as fuzzing seeds."""
import struct
import sys
from pathlib import Path

Sections = dict[str, bytes]
X86_64 = 0x8664
BASE = 0x1_8000_0000


def section_header(name: bytes, size: int, address: int, stored: int, offset: int) -> bytes:
    return struct.pack("<8sIIII12xI", name, size, address, stored, offset, 0x4000_0040)


def coff_object(sections: Sections, big: bool = False) -> bytes:
    """With `big`, as /bigobj writes it."""
    start = (56 if big else 20) + 40 * len(sections)
    table = data = names = b""
    for name, contents in sections.items():
        table += section_header(b"/%d" % (4 + len(names)), 0, 0, len(contents), start + len(data))
        names += name.encode() + b"\0"
        data += contents
    end = start + len(data)
    header = struct.pack("<HHIIIHH", X86_64, len(sections), 0, end, 1, 0, 0)
    if big:
        header = struct.pack("<HHHH36xIII", 0, 0xFFFF, 2, X86_64, len(sections), end, 1)
    return header + table + data + bytes(20 if big else 18) + struct.pack("<I", 4 + len(names)) + names


def address_of(section: int) -> int:
    return (section + 1) << 24


def link_wrapper(section: int, offset: int = 0) -> bytes:
    """What says that the fatbin at this place in a DLL came from a device link."""
    return struct.pack("<IIQQ", 0x466243B1, 2, BASE + address_of(section) + offset, 0)


def dll(sections: Sections) -> bytes:
    header = b"MZx".ljust(0x3C, b"\0") + struct.pack("<I4s", 0x40, b"PE")
    header += struct.pack("<HHIIIHH", X86_64, len(sections), 0, 0, 0, 240, 0x2022) + struct.pack("<H22xQ208x", 0x20B, BASE)
    data = b""
    for number, (name, contents) in enumerate(sections.items()):
        stored = contents + b"\xcc" * (-len(contents) % 512)
        header += section_header(name.encode()[:8], len(contents), address_of(number), len(stored), 1024 + len(data))
        data += stored
    return header.ljust(1024, b"\0") + data


def library(name: str, member: bytes) -> bytes:
    """With two indexes, a long name and an import, as Microsoft's librarian writes it."""
    def entry(title: bytes, data: bytes) -> bytes:
        return b"%-48s%-10d`\n" % (title, len(data)) + data + b"\n" * (len(data) % 2)

    def start(at: int) -> bytes:
        indexes = entry(b"/", struct.pack(">II", 1, at) + b"k\0") + entry(b"/", struct.pack("<IIIH", 1, at, 1, 1) + b"k\0")
        return b"!<arch>\n" + indexes + entry(b"//", name.encode() + b"\0other.obj\0")

    stub = struct.pack("<HHHH12x", 0, 0xFFFF, 0, X86_64) + b"f\0other.dll\0"
    return start(len(start(0))) + entry(b"/0", member) + entry(b"other.dll/", stub)


def every_kind(fatbin: bytes) -> dict[str, bytes]:
    sections = {".nv_fatbin": fatbin}
    return {"k.dll": dll(sections), "data.exe": dll({".rdata": bytes(16) + fatbin}), "k.obj": coff_object(sections),
            "big.obj": coff_object(sections, big=True), "k.lib": library("a_member_with_a_long_name.obj", coff_object(sections))}


if __name__ == "__main__":
    for file, written in every_kind(Path(sys.argv[1]).read_bytes()).items():
        (Path(sys.argv[2]) / file).write_bytes(written)
