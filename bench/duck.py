"""DuckDB with extensions from their PyPI packages. It never downloads one."""

from importlib.resources import files
from typing import Any

import duckdb


def connect(extensions: tuple[str, ...] = ("avro", "iceberg")) -> Any:
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    connection.execute("SET enable_progress_bar = false")
    for name in extensions:
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        connection.load_extension(str(folder / f"{name}.duckdb_extension"))
    return connection
