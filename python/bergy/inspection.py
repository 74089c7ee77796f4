"""The metadata tables."""

from functools import partial

from bergy import _native
from bergy._arguments import Version, version_text
from bergy.rows import Rows


class Inspect:
    """Java's metadata tables, as of the table's state. Those of one snapshot can be given another."""

    def __init__(self, table: _native.Table) -> None:
        self._table = table

    def _rows(self, name: str, at: Version | None = None) -> Rows:
        return Rows(partial(self._table.inspect, name, version_text(at)))

    def snapshots(self) -> Rows:
        """Every snapshot."""
        return self._rows("snapshots")

    def history(self) -> Rows:
        """When each snapshot became the current one."""
        return self._rows("history")

    def refs(self) -> Rows:
        """Branches and tags."""
        return self._rows("refs")

    def metadata_log_entries(self) -> Rows:
        """The metadata files."""
        return self._rows("metadata_log_entries")

    def manifests(self, snapshot_id: Version | None = None) -> Rows:
        """The manifests."""
        return self._rows("manifests", snapshot_id)

    def entries(self, snapshot_id: Version | None = None) -> Rows:
        """The entries of the manifests, deleted ones too."""
        return self._rows("entries", snapshot_id)

    def files(self, snapshot_id: Version | None = None) -> Rows:
        """Data and delete files."""
        return self._rows("files", snapshot_id)

    def data_files(self, snapshot_id: Version | None = None) -> Rows:
        """Data files."""
        return self._rows("data_files", snapshot_id)

    def delete_files(self, snapshot_id: Version | None = None) -> Rows:
        """Delete files."""
        return self._rows("delete_files", snapshot_id)

    def partitions(self, snapshot_id: Version | None = None) -> Rows:
        """Totals by partition."""
        return self._rows("partitions", snapshot_id)

    def position_deletes(self, snapshot_id: Version | None = None) -> Rows:
        """The rows of position delete files."""
        return self._rows("position_deletes", snapshot_id)

    def all_manifests(self) -> Rows:
        """Of every snapshot."""
        return self._rows("all_manifests")

    def all_entries(self) -> Rows:
        """Of every snapshot."""
        return self._rows("all_entries")

    def all_files(self) -> Rows:
        """Of every snapshot."""
        return self._rows("all_files")

    def all_data_files(self) -> Rows:
        """Of every snapshot."""
        return self._rows("all_data_files")

    def all_delete_files(self) -> Rows:
        """Of every snapshot."""
        return self._rows("all_delete_files")
