"""Serialises root signatures (version 1.0), and puts them into DXIL containers."""

import struct

VISIBILITY = {
    name: number for number, name in enumerate("All Vertex Hull Domain Geometry Pixel Amplification Mesh".split())
}
UNBOUNDED = APPEND = 0xFFFFFFFF
DENY_PIXEL = 0x20


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def span(register, count=1, space=0, offset=APPEND):
    return "tubs".index(register[0]), count, int(register[1:]), space, offset


def table(*spans, seen_by="All"):
    return 0, seen_by, lambda at: words(len(spans), at + 8, *(word for each in spans for word in each))


def constants(register, seen_by="All"):
    return 1, seen_by, lambda at: words(int(register[1:]), 0, 1)


def descriptor(register, seen_by="All"):
    return 2 + "btu".index(register[0]), seen_by, lambda at: words(int(register[1:]), 0)


def static_sampler(register, address, seen_by="All"):
    mode = 1 + ["Wrap", "Mirror", "Clamp", "Border"].index(address)
    return words(0, mode, mode, mode, 0, 0, 0, 0, 0, 0, int(register[1:]), 0, VISIBILITY[seen_by])


def signature(*parameters, samplers=(), flags=0):
    start = 24 + 12 * len(parameters)
    headers = bodies = b""
    for kind, seen_by, body in parameters:
        headers += words(kind, VISIBILITY[seen_by], start + len(bodies))
        bodies += body(start + len(bodies))
    head = words(1, len(parameters), 24, len(samplers), start + len(bodies), flags)
    return head + headers + bodies + b"".join(samplers)


def with_root(path, root):
    """The container, unsigned, with this root signature in place of its own, or with none."""
    old = path.read_bytes()
    offsets = struct.unpack_from(f"<{struct.unpack_from('<I', old, 28)[0]}I", old, 32)
    parts = [old[at : at + 8 + struct.unpack_from("<I", old, at + 4)[0]] for at in offsets]
    parts = [part for part in parts if not part.startswith(b"RTS0")]
    parts += [b"RTS0" + words(len(root)) + root] if root else []
    starts = [32 + 4 * len(parts) + sum(map(len, parts[:i])) for i in range(len(parts) + 1)]
    return b"DXBC" + bytes(16) + words(1, starts[-1], len(parts), *starts[:-1]) + b"".join(parts)
