"""The command `spv-opt`."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would wait until the command is done.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["spv-opt", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
