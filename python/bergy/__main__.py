"""`python -m bergy` is the `bergy` command."""

from _bergy_command import main

if __name__ == "__main__":
    main()
