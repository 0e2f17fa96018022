#!/usr/bin/env python
from lims.cli import main

if __name__ == "__main__":
    main()
