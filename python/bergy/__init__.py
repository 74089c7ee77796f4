"""Apache Iceberg tables, at native speed."""

from bergy import _native

__version__: str = _native.version()
