"""Files from their authors' repositories, at pinned commits, checked and cached."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetbench.core.errors import UserError
from hetbench.sources import source_digest

ORIGIN = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Upstream:
    """`path` is OWNER/REPOSITORY/COMMIT/FILE. `checksum` is `sha256:HASH` or `git:BLOB_ID`."""

    path: str
    checksum: str

    def fetch(self, mirror: str | None) -> Path:
        import pooch

        target = cache_folder() / "downloads" / self.path
        if target.is_file() and self._is_intact(target):
            return target
        url = f"{(mirror or os.environ.get('HETBENCH_MIRROR') or ORIGIN).rstrip('/')}/{self.path}"
        pooch.get_logger().setLevel("WARNING")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            try:
                draft = Path(
                    pooch.retrieve(
                        url, None, target.name, scratch, downloader=pooch.HTTPDownloader(timeout=30)
                    )
                )
            except (OSError, ValueError) as error:
                raise UserError(
                    f"Cannot download {url} ({type(error).__name__}). Try again, set "
                    f"data.mirror=ADDRESS, or get the file another way and put it at {target}"
                ) from None
            if not self._is_intact(draft):
                raise UserError(
                    f"{url} arrived damaged or changed, and was not kept. Try again, "
                    "or check data.mirror."
                )
            draft.replace(target)
        return target

    def _is_intact(self, file: Path) -> bool:
        kind, _, expected = self.checksum.partition(":")
        content = file.read_bytes()
        digest = (
            hashlib.sha1(b"blob %d\0" % len(content) + content)
            if kind == "git"
            else hashlib.sha256(content)
        )
        return digest.hexdigest() == expected


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("HETBENCH_CACHE") or pooch.os_cache("hetbench")).expanduser()


def converted(
    name: str, upstream: Upstream, convert: Callable[[Path], Any], mirror: str | None
) -> Path:
    """A folder that `data=files` reads. `convert` gives tables of samples and of features, both
    indexed by sample id, and runs only once."""
    folder = cache_folder() / "converted" / source_digest(convert.__module__) / name
    if not folder.is_dir():
        samples, features = convert(upstream.fetch(mirror))
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        try:
            samples.to_csv(draft / "samples.csv", index_label="sample")
            features.astype("float32").rename(columns=str).rename_axis("sample").to_parquet(
                draft / "features.parquet"
            )
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # another command may have finished first
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder
