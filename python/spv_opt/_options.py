"""Keyword arguments, which stand for the flags of the command."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

from . import _native


class Options(TypedDict, total=False):
    """Each is the flag of the same name, but for the last three."""

    target: str
    entry: str
    specialize: Mapping[int | str, bool | int | float]
    strip_debug: bool
    strip_nonsemantic: bool
    compact_ids: bool
    preserve_bindings: bool
    preserve_interface: bool
    preserve_spec_constants: bool
    scalar_block_layout: bool
    skip_validation: bool
    verify: bool
    verbose: bool
    deny: Sequence[str]
    allow: Sequence[str]
    deny_warnings: bool
    profile: bytes | Sequence[bytes]
    """A file in the Vulkan Profiles format, or that and the files which it builds on."""
    profile_name: str
    flags: Sequence[str]
    """Further flags, as the command takes them."""


_NOT_FLAGS = ("profile", "profile_name", "flags")
# These come before the job's own passes, which then have less to do.
_EARLY = ("entry", "specialize")
_LATE = [name for name in Options.__annotations__ if name not in _NOT_FLAGS + _EARLY]


def _flags(name: str, value: object) -> Iterator[str]:
    flag = "--" + name.replace("_", "-")
    if value is True:
        yield flag
    elif isinstance(value, Mapping):
        yield from (f"{flag}={key}={str(each).lower()}" for key, each in value.items())
    elif isinstance(value, Sequence) and not isinstance(value, str):
        yield from (f"{flag}={each}" for each in value)
    elif value is not False and value is not None:
        yield f"{flag}={value}"


def job(passes: Sequence[str], options: Options) -> _native.Job:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    early, late = ([flag for name in names for flag in _flags(name, options.get(name))] for names in (_EARLY, _LATE))
    profile = options.get("profile", [])
    if "profile_name" in options and not profile:
        raise TypeError("profile_name needs a profile")
    profiles = [profile] if isinstance(profile, bytes) else list(profile)
    return _native.Job([*early, *passes, *options.get("flags", []), *late], profiles, options.get("profile_name"))


def job_without_passes(options: Options) -> _native.Job:
    checking = job([], options)
    if checking.has_passes():
        raise ValueError("this function changes no module, so it takes no passes")
    return checking
