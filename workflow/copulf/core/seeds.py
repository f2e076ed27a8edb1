"""Where the workflow's chance comes from."""

import zlib


def sample_seed(seed: int, name: str) -> list[int]:
    """Return the configured seed and a sample's name, so that its draws depend on no other sample."""
    return [seed, zlib.crc32(name.encode())]
