import sys

from cruller.cli.main import main

sys.exit(main())
