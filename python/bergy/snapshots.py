"""A table's history, and changing it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, Self

from bergy import _native
from bergy._arguments import Version, version_text
from bergy._builder import Builder
from bergy.errors import ValidationError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Snapshot:
    """One commit's state of the rows."""

    snapshot_id: int
    parent_snapshot_id: int | None
    sequence_number: int
    timestamp_ms: int
    operation: str
    """"append", "overwrite", "delete" or "replace"."""
    summary: dict[str, str]
    refs: list[str]
    """The branches and tags that point here."""
    is_current_ancestor: bool


@dataclass(frozen=True)
class SnapshotLogEntry:
    """When a snapshot became the current one."""

    snapshot_id: int
    timestamp_ms: int


@dataclass(frozen=True)
class SnapshotRef:
    """A branch or tag. Retention that is None follows the table's."""

    snapshot_id: int
    snapshot_ref_type: Literal["branch", "tag"]
    max_ref_age_ms: int | None
    min_snapshots_to_keep: int | None
    max_snapshot_age_ms: int | None


Step = Callable[[_native.Transaction], None]


class ManageSnapshots(Builder[Step]):
    """Rollbacks, branches and tags. Wherever a snapshot's id is taken, so is a branch, a tag or a time."""

    def _apply(self, transaction: _native.Transaction, changes: list[Step]) -> None:
        transaction.use_branch("main")
        for step in changes:
            step(transaction)

    def create_branch(
        self,
        snapshot_id: Version,
        branch_name: str,
        max_ref_age_ms: int | None = None,
        max_snapshot_age_ms: int | None = None,
        min_snapshots_to_keep: int | None = None,
    ) -> Self:
        """Fails if the name is taken."""
        at = version_text(snapshot_id)
        return self._then(
            lambda tx: tx.create_ref(
                True, branch_name, at, max_ref_age_ms, min_snapshots_to_keep, max_snapshot_age_ms
            )
        )

    def create_tag(self, snapshot_id: Version, tag_name: str, max_ref_age_ms: int | None = None) -> Self:
        """Fails if the name is taken."""
        return self._then(
            lambda tx: tx.create_ref(False, tag_name, version_text(snapshot_id), max_ref_age_ms, None, None)
        )

    def remove_branch(self, branch_name: str) -> Self:
        """Its snapshots stay until they expire."""
        return self._then(lambda tx: tx.drop_branch(branch_name))

    def remove_tag(self, tag_name: str) -> Self:
        """Its snapshot stays until it expires."""
        return self._then(lambda tx: tx.drop_tag(tag_name))

    def rollback_to_snapshot(self, snapshot_id: Version) -> Self:
        """Makes an ancestor of the current snapshot current again."""
        return self._then(lambda tx: tx.rollback_to(version_text(snapshot_id)))

    def rollback_to_timestamp(self, timestamp_ms: int) -> Self:
        """To the snapshot that was current just before then."""
        return self.rollback_to_snapshot(EPOCH + timedelta(milliseconds=timestamp_ms - 1))

    def set_current_snapshot(self, snapshot_id: int | None = None, ref_name: str | None = None) -> Self:
        """Makes any snapshot current, which also undoes a rollback."""
        if (snapshot_id is None) == (ref_name is None):
            raise ValidationError("give either snapshot_id or ref_name")
        return self._then(lambda tx: tx.set_current_snapshot(ref_name or str(snapshot_id)))

    def fast_forward(self, branch_name: str, to: Version) -> Self:
        """Moves a branch to a snapshot of which it is an ancestor."""
        return self._then(lambda tx: tx.fast_forward(branch_name, version_text(to)))

    def cherry_pick(self, snapshot_id: Version) -> Self:
        """Does to main what one snapshot did."""
        return self._then(lambda tx: tx.cherry_pick(version_text(snapshot_id)))
