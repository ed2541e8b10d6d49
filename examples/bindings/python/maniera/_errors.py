"""How the library's errors and notes reach Python."""

import logging

KINDS = ("", "input", "misuse", "file", "network", "memory", "device", "diverged", "cancelled")


class Error(Exception):
    """Its `kind` is one of input, misuse, file, network, memory and diverged."""

    kind = "input"


class InputError(Error, ValueError):
    """Games, a model, a position or a setting cannot be used."""


class FileError(Error, OSError):
    """A file cannot be opened, read, written or downloaded."""


def error_of(status: int, message: str) -> Error:
    kind = KINDS[status]
    classes = {"input": InputError, "misuse": InputError, "file": FileError, "network": FileError}
    error = classes.get(kind, Error)(message)
    error.kind = kind
    return error


def note(line: str) -> None:
    logging.getLogger("maniera").warning("%s", line)
