"""``python -m mirkinstat``."""

from mirkinstat.cli import main

if __name__ == "__main__":
    main()
