"""`python -m maxk_core` is the `maxk` command."""

import sys

from maxk_core.cli import main

sys.exit(main())
