import sys

from ._tools.cli.main import main

sys.exit(main())
