"""What can go wrong, by what the caller does next. Names are PyIceberg's where it has one."""

from collections.abc import Iterator
from contextlib import contextmanager


class BergyError(Exception):
    """Any of those below."""


class ValidationError(BergyError, ValueError):
    """The request or its data is wrong: correct it."""


class NamespaceNotEmptyError(ValidationError):
    """The namespace still holds something."""


class NotFoundError(BergyError, LookupError):
    """No such namespace, table, snapshot or file."""


class NoSuchTableError(NotFoundError):
    """The catalog has no such table."""


class NoSuchNamespaceError(NotFoundError):
    """The catalog has no such namespace."""


class AlreadyExistsError(BergyError):
    """The name is taken."""


class TableAlreadyExistsError(AlreadyExistsError):
    """The catalog has a table of this name."""


class NamespaceAlreadyExistsError(AlreadyExistsError):
    """The catalog has a namespace of this name."""


class UnsupportedError(BergyError, NotImplementedError):
    """Valid, but bergy does not do it. The message names the feature."""


class CorruptError(BergyError):
    """A stored file is not what the format or its checksum says."""


class StorageError(BergyError, OSError):
    """Storage or the catalog failed."""


class ForbiddenError(BergyError):
    """The server's rules of access forbid it."""


class CommitFailedException(BergyError):
    """Another writer won and nothing was committed: safe to run again."""


class CommitStateUnknownException(BergyError):
    """The commit may have landed. No file was deleted; look before running again."""


class CancelledError(BergyError):
    """An earlier Ctrl-C stopped this stream."""


class InternalError(BergyError):
    """A fault in bergy."""


@contextmanager
def _narrowed(*classes: type[BergyError]) -> Iterator[None]:
    """Raises one of these in the place of its parent."""
    try:
        yield
    except BergyError as error:
        for narrower in classes:
            if type(error) is narrower.__base__:
                raise narrower(*error.args) from None
        raise
