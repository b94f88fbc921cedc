"""Installs Directus from npm into a folder of its own, once."""

import os
import shutil
import subprocess
from pathlib import Path

# The last line that runs with no licence key and no telemetry.
VERSION = "11.17.4"
_NODE = "22"


def installed_directus(folder: Path) -> list[str]:
    """Its command line. The `directus` script would ask npm for a newer version at each start."""
    node, app = _node(folder), folder / "app"
    entry = app / "node_modules/@directus/api/dist/cli/run.js"
    if not (folder / "installed").exists():
        print(
            f"Installing Directus {VERSION} into {folder}, which takes a few minutes.", flush=True
        )
        app.mkdir(parents=True, exist_ok=True)
        (app / "package.json").write_text("{}")
        home = node.parent.parent
        environment = os.environ | {
            "PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}",
            # One module is compiled, against the headers that came with this Node.
            "npm_config_build_from_source": "true",
            "npm_config_nodedir": str(home),
            "CPATH": str(home / "include"),
            "LIBRARY_PATH": str(home / "lib"),
        }
        for arguments in (
            ["install", "--ignore-scripts", "--no-audit", "--no-fund", f"directus@{VERSION}"],
            ["rebuild", "isolated-vm"],
        ):
            subprocess.run(["npm", "--silent", *arguments], cwd=app, env=environment, check=True)
        (folder / "installed").write_text(VERSION)
    return [str(node), str(entry)]


def _node(folder: Path) -> Path:
    """The machine's, if it is the version that Directus needs. Otherwise conda-forge's."""
    if found := shutil.which("node"):
        version = subprocess.check_output([found, "--version"], text=True)
        if version.startswith(f"v{_NODE}."):
            return Path(found).resolve()
    own = folder / "node/bin/node"
    if not own.exists():
        if not shutil.which("micromamba"):
            raise SystemExit(f"Directus needs Node {_NODE} on the PATH, or micromamba to fetch it.")
        place = ["--prefix", str(folder / "node"), "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", "-qy", *place, f"nodejs={_NODE}"], check=True)
    return own
