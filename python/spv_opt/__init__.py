"""A SPIR-V legalizer, optimizer and validator.

A module is `bytes`. Every function releases the GIL while it works, and raises `Error` if it cannot do its job.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from . import _native
from ._diagnostics import Diagnostic, Error, ShaderWarning, SourceLine, parse, raising, reported
from ._options import Options, job, job_without_passes

__all__ = [
    "Diagnostic",
    "Error",
    "Options",
    "Prepared",
    "ShaderWarning",
    "SourceLine",
    "assemble",
    "disassemble",
    "explain",
    "legalize",
    "link",
    "list_pack",
    "optimize",
    "optimize_pipeline",
    "pack",
    "prepare",
    "run",
    "unpack",
    "validate",
    "validate_pipeline",
]


def run(module: bytes, **options: Unpack[Options]) -> bytes:
    """Runs only the passes that the options name."""
    with raising():
        return reported(job([], options).run(module))


def legalize(module: bytes, **options: Unpack[Options]) -> bytes:
    """Makes a module right for its target, as `--legalize` does."""
    with raising():
        return reported(job(["--legalize"], options).run(module))


def optimize(module: bytes, *, size: bool = False, **options: Unpack[Options]) -> bytes:
    """Runs `-O`, or for size `-Os`."""
    with raising():
        return reported(job(["-Os" if size else "-O"], options).run(module))


def validate(module: bytes, **options: Unpack[Options]) -> list[Diagnostic]:
    """Returns the warnings of a valid module."""
    with raising():
        return parse(job_without_passes(options).validate(module))


def explain(module: bytes, **options: Unpack[Options]) -> dict[str, Any]:
    """What a module requires and why, as `--explain --message-format json` prints it."""
    if "profile" in options:
        raise TypeError("explain takes no profile; validate does")
    with raising():
        return dict(json.loads(job_without_passes(options).explain(module)))


def assemble(text: str, *, target: str = "spv1.6") -> bytes:
    """The binary, unvalidated. Text without a comment `; Version: 1.3` gets the target's version."""
    with raising():
        return job([], {"target": target}).assemble(text)


def disassemble(module: bytes) -> str:
    """The assembly, unvalidated."""
    with raising():
        return job([], {}).disassemble(module)


class Prepared:
    """What `prepare` gives. Threads may share it."""

    def __init__(self, native: _native.Prepared) -> None:
        self._native = native

    def specialize(self, values: Mapping[int, bool | int | float]) -> bytes:
        """The module for these values, by `SpecId`. Any other constant keeps its default."""
        with raising():
            return self._native.specialize(list(values.items()))


def prepare(module: bytes, **options: Unpack[Options]) -> Prepared:
    """Optimizes a module as far as it can be while its specialization constants are open."""
    with raising():
        return Prepared(job([], options).prepare(module))


def link(
    modules: Mapping[str, bytes],
    *,
    create_library: bool = False,
    allow_partial_linkage: bool = False,
    allow_pointer_mismatch: bool = False,
    use_highest_version: bool = False,
    **options: Unpack[Options],
) -> bytes:
    """Links modules, whose names are for messages."""
    switches = [create_library, allow_partial_linkage, allow_pointer_mismatch, use_highest_version]
    with raising():
        return reported(job([], options).link(list(modules.items()), switches))


def validate_pipeline(stages: Mapping[str, bytes], **options: Unpack[Options]) -> list[Diagnostic]:
    """Checks that the stages of a graphics pipeline are valid and match, and returns the warnings."""
    with raising():
        return parse(job_without_passes(options).validate_stages(list(stages.items())))


def optimize_pipeline(
    stages: Mapping[str, bytes], *, size: bool = False, **options: Unpack[Options]
) -> dict[str, bytes]:
    """Optimizes the stages of a graphics pipeline together. The outputs fit only each other."""
    with raising():
        outputs = job(["-Os" if size else "-O"], options).run_stages(list(stages.items()))
    return dict(zip(stages, map(reported, outputs), strict=True))


def pack(modules: Mapping[str, bytes]) -> bytes:
    """A shader pack of these modules, each under a relative path."""
    with raising():
        return _native.pack(list(modules.items()))


def unpack(data: bytes, *, only: Iterable[str] | None = None) -> dict[str, bytes]:
    """The modules of a pack, or only some."""
    names = [only] if isinstance(only, str) else only
    with raising():
        return dict(_native.unpack(data, None if names is None else list(names)))


def list_pack(data: bytes) -> dict[str, int]:
    """The size of each module in a pack."""
    with raising():
        return dict(_native.list_pack(data))
