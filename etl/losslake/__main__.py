"""`python -m losslake`."""

from losslake.cli import main

if __name__ == "__main__":
    main(prog_name="losslake")
