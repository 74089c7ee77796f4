"""The wheel's .dist-info folder, from the [project] table of pyproject.toml."""

from __future__ import annotations

import tomllib

from packing.project import ROOT, version


def dist_info() -> str:
    return f"bergy-{version()}.dist-info"


def metadata_files() -> dict[str, str]:
    """All that is known before the build, by its path in the wheel."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {version()}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        "License-File: LICENSE",
        f"Requires-Python: {project['requires-python']}",
        "Description-Content-Type: text/markdown",
    ]
    for extra, requirements in project["optional-dependencies"].items():
        fields.append(f"Provides-Extra: {extra}")
        fields += [f'Requires-Dist: {requirement}; extra == "{extra}"' for requirement in requirements]
    scripts = [f"{name} = {function}" for name, function in project["scripts"].items()]
    return {
        f"{dist_info()}/METADATA": "\n".join(
            [*fields, "", (ROOT / project["readme"]).read_text(encoding="utf-8")]
        ),
        f"{dist_info()}/entry_points.txt": "\n".join(["[console_scripts]", *scripts, ""]),
        f"{dist_info()}/licenses/LICENSE": (ROOT / "LICENSE").read_text(encoding="utf-8"),
    }
