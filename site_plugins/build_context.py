"""State that persists between builds: cached results, the Node process and the site's assets."""

import json
from pathlib import Path

from site_plugins.cache import compute_digest
from site_plugins.notices import build_standard_notices
from site_plugins.result_cache import ResultCache
from site_plugins.runtime.bundles import ensure_runtime_directory
from site_plugins.runtime.project import build_project_bundles
from site_plugins.toolchain import NodeService, ensure_node_modules, ensure_web_bundle


class BuildContext:
    """Owns the result cache and the Node process. Everything built goes in `cache_directory`."""

    def __init__(self, cache_directory: Path) -> None:
        self.cache_directory = cache_directory
        self.results = ResultCache(cache_directory)
        self.node_service = NodeService(ensure_web_bundle(cache_directory))
        self.is_preview = False

    def begin_build(self, *, is_preview: bool) -> None:
        """Pick up edited sources. A preview uses stale slow results and skips compilation."""
        self.is_preview = is_preview
        self.results.begin_build(budget_seconds=0.25 if is_preview else float("inf"))
        if (bundle := ensure_web_bundle(self.cache_directory)) != self.node_service.bundle:
            self.node_service = NodeService(bundle)

    def collect_assets(self) -> tuple[dict[str, Path | bytes], dict[str, object]]:
        """Return the files to publish by path, and the settings with which a page loads them.

        Each path includes a content hash, so a redeployed site never mixes old files with new ones.
        """
        bundle = self.node_service.bundle
        runtime = ensure_runtime_directory(self.cache_directory, self.node_service)
        files: dict[str, Path | bytes] = {
            asset.name: asset for asset in (bundle / "assets").iterdir()
        }
        python_files: dict[str, tuple[str, int]] = {}
        for file in sorted(runtime.glob("*.pack")):
            files[path := f"{runtime.name}/{file.name}"] = file
            python_files[file.name] = (path, file.stat().st_size)
        for name, content in build_project_bundles(
            runtime, self.node_service, is_preview=self.is_preview
        ).items():
            files[path := f"{name}-{compute_digest(content)}.pack"] = content
            python_files[f"{name}.pack"] = (path, len(content))
        # The byte order mark is for hosts that name no character set.
        notices = build_standard_notices(ensure_node_modules(self.cache_directory)).encode(
            "utf-8-sig"
        )
        package_licences = [
            (directory / "licences.txt").read_bytes() for directory in (bundle, runtime)
        ]
        files["licences.txt"] = b"".join([notices, *package_licences])
        page_settings = json.loads((bundle / "entries.json").read_bytes())
        page_settings["runtime"] = json.dumps(
            {"worker": page_settings["worker"], "files": python_files}
        )
        return {f"assets/lab/{path}": file for path, file in files.items()}, page_settings
