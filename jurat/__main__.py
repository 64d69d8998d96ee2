import sys

from jurat.cli.main import main

sys.exit(main())
