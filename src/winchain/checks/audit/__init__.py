"""Checks what Windows binaries import, and which tools made them."""
