"""The key and value pairs that KTX 1 and KTX 2 files share."""

import re
import struct

from vkbench.texture.storage import LETTERS, Storage

LENGTH_BYTES = 4
# Pairs past this many bytes are not looked at. Those that matter sort before any that an application adds.
MOST_BYTES = 1 << 20


def storage_of(pairs: memoryview, byte_order: str = "<", premultiplied: bool = False) -> Storage:
    values = _values(bytes(pairs[:MOST_BYTES]), byte_order)
    # KTX 1 writes S=r,T=d and KTX 2 writes rd. Some writers spell the key with a capital O.
    directions = re.sub("[STR]=|[, ]", "", values.get("ktxorientation", ""))
    swizzle = values.get("ktxswizzle", "")
    return Storage(
        swizzle if re.fullmatch("[rgba01]{4}", swizzle) else LETTERS,
        bottom_up=directions[1:2] == "u",
        right_to_left=directions[:1] == "l",
        premultiplied=premultiplied,
    )


def _values(data: bytes, byte_order: str) -> dict[str, str]:
    values, offset = {}, 0
    while offset + LENGTH_BYTES <= len(data):
        (size,) = struct.unpack_from(byte_order + "I", data, offset)
        key, _, value = data[offset + LENGTH_BYTES : offset + LENGTH_BYTES + size].decode("latin-1").partition("\0")
        values[key.lower()] = value.rstrip("\0")
        offset += LENGTH_BYTES + size + -size % LENGTH_BYTES
    return values
