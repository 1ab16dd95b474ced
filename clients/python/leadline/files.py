"""Reading a user's file as text."""

from pathlib import Path

from leadline.errors import InvalidArgument

_MEGABYTE = 2**20


def read_bytes(path: Path, megabytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(megabytes * _MEGABYTE + 1)
    except (OSError, ValueError) as failure:
        cause = getattr(failure, "strerror", failure)
        raise InvalidArgument(f"cannot be read ({cause}); check the path", field=str(path)) from None
    if len(data) > megabytes * _MEGABYTE:
        raise InvalidArgument(f"is larger than {megabytes} MB; give a smaller file", field=str(path))
    return data


def read_text(path: Path, megabytes: int, save_as: str) -> str:
    data = read_bytes(path, megabytes)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as failure:
        line = data.count(b"\n", 0, failure.start) + 1
        raise InvalidArgument(f"is not UTF-8 text; save it as {save_as}", field=place(path, line)) from None


def place(path: Path, line: int, column: str = "") -> str:
    """Where in a file a fault is, to stand as an error's field."""
    return f"{path}, line {line}{', ' if column else ''}{column}"
