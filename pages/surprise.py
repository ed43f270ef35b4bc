"""The Surprise page."""

from maxk_core.ui import controls

controls.title_row("Surprise")
