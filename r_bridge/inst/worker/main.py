"""The worker's entry point. Older interpreters can parse it, so that they report their version."""

import importlib
import sys

MIN_VERSION = (3, 15)

if sys.version_info < MIN_VERSION:
    sys.exit("mirkinstat needs Python 3.15 or later; got Python " + sys.version.split()[0] + ".")
importlib.import_module("mirkinstat.r.worker").run_worker(sys.argv[1], int(sys.argv[2]))
