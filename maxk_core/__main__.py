"""`python -m maxk_core` is the `maxk` command, and so is `python PATH/maxk_core`."""

import sys
from pathlib import Path

if not __package__:  # run by its path, which works from any folder with nothing installed
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from maxk_core.cli import main

sys.exit(main())
