"""Lets `python -m winchain` start the program."""

from winchain.program import main

main()
