"""Where vkbench keeps what it can make or fetch again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("VKBENCH_CACHE") or platformdirs.user_cache_path("vkbench"))
