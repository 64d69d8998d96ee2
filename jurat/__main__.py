import sys

from jurat.cli import main

sys.exit(main())
