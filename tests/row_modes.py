"""The three ways in which a table records that rows are gone."""

MERGE_ON_READ = {f"write.{kind}.mode": "merge-on-read" for kind in ("delete", "update", "merge")}
MODES = {
    "copy-on-write": {"format-version": 2},
    "position-deletes": {"format-version": 2} | MERGE_ON_READ,
    "deletion-vectors": {"format-version": 3} | MERGE_ON_READ,
}
LINEAGE_MODES = {"copy-on-write-3": {"format-version": 3}, "deletion-vectors": MODES["deletion-vectors"]}


def stored_as(mode, more=None):
    settings = (MODES | LINEAGE_MODES)[mode] | (more or {})
    return "TBLPROPERTIES (" + ", ".join(f"'{key}' = '{value}'" for key, value in settings.items()) + ")"


def tuples(rows):
    return [tuple(row.values()) for row in rows]
