"""`python -m maxk_core` is the `maxk` command."""

from maxk_core.cli import program

program()
