"""What a job says, as objects, exceptions and warnings."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from . import _native


@dataclass(frozen=True)
class SourceLine:
    """Where an instruction was compiled from."""

    file: str
    line: int
    column: int


@dataclass(frozen=True)
class Diagnostic:
    """A finding, with the keys of `--message-format json`."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    file: str | None
    instruction: str | None
    function: str | None
    block: str | None
    source: SourceLine | None
    assembly_line: int | None
    vuid: str | None
    hint: str | None

    def __str__(self) -> str:
        details = [each for each in (self.file, self.instruction, self.hint) if each]
        return "\n  ".join([f"{self.severity}[{self.code}]: {self.message}", *details])


class Error(Exception):
    """The input is unreadable or invalid, or the job cannot be done on it."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class ShaderWarning(UserWarning):
    """Something that did not stop a job."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


def _diagnostic(keys: dict[str, Any]) -> Diagnostic:
    source = keys.pop("source")
    return Diagnostic(**keys, source=source and SourceLine(**source))


def parse(findings: str) -> list[Diagnostic]:
    return [_diagnostic(each) for each in json.loads(findings)]


@contextmanager
def raising() -> Iterator[None]:
    try:
        yield
    except _native.Failure as failure:
        raise Error(parse(failure.args[0])) from None


def reported(done: tuple[bytes, str, list[str]]) -> bytes:
    """The binary of an output, once its warnings and notes are passed on."""
    binary, findings, notes = done
    for finding in parse(findings):
        warnings.warn(ShaderWarning(finding), stacklevel=3)
    for note in notes:
        logging.getLogger("spv_opt").info("%s", note)
    return binary
