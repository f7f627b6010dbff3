"""rpy2 cannot be installed without R, and its later versions need R 4.5."""

import shutil
import subprocess
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class BridgeForThisR(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = ["numpy>=2,<3"]
        if rscript := shutil.which("Rscript"):
            is_old = subprocess.call([rscript, "-e", "quit(status = getRversion() < '4.5')"])
            limit = "3.6.6" if is_old else "3.7"
            metadata["dependencies"].append(f"rpy2-rinterface>=3.6.3,<{limit}")
