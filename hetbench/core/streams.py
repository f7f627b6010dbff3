"""Random streams that depend only on what they are for."""

import hashlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Streams:
    """`streams("folds", 3)` is the same generator for the same seed, replicate and purpose."""

    seed: int
    replicate: int
    file_name: str | None = None  # a cohort's name that must not matter, as a file may be renamed

    def __call__(self, *purpose: str | int) -> np.random.Generator:
        words = (
            "cohort" if k and word == self.file_name else word for k, word in enumerate(purpose)
        )
        name = "\x1f".join(map(str, (self.seed, self.replicate, *words)))
        entropy = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])
        return np.random.Generator(np.random.SFC64(entropy))
