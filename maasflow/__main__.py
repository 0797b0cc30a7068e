"""`python -m maasflow`."""

from maasflow.cli import main

if __name__ == "__main__":
    main()
