#!/usr/bin/env python
from triadsite.cli import main

if __name__ == "__main__":
    main()
