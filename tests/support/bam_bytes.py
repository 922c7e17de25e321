"""BGZF and BAM built byte by byte, so that they can be built wrongly."""

import struct
import zlib


def _block(data):
    body = zlib.compress(data, wbits=-15)
    header = struct.pack("<4BI2BH2sHH", 31, 139, 8, 4, 0, 0, 255, 6, b"BC", 2, len(body) + 25)
    return header + body + struct.pack("<II", zlib.crc32(data), len(data))


def bgzf_blocks(data, block_bytes=60_000):
    return [_block(data[start : start + block_bytes]) for start in range(0, len(data), block_bytes)]


def bgzf(data, block_bytes=60_000):
    return b"".join([*bgzf_blocks(data, block_bytes), _block(b"")])


def bam_header():
    return b"BAM\1" + struct.pack("<ii", 0, 0)


def bam_record(name=b"a", packed=b"\x12", flag=4, cigar=(), reference=-1, size=None):
    bases = 2 * len(packed)
    body = struct.pack("<iiBBHHHIiii", reference, -1, len(name) + 1, 0, 4680, len(cigar), flag, bases, -1, -1, 0)
    body += name + b"\0" + struct.pack(f"<{len(cigar)}I", *cigar) + packed + b"\xff" * bases
    return struct.pack("<I", size or len(body)) + body
