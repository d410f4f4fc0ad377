"""`python -m mhl`."""

from mhl.cli import main

main()
