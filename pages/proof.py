"""The Proof page."""

from maxk_core.ui import controls

controls.title_row("Proof")
