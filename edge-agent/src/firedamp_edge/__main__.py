import sys

from firedamp_edge.pi.cli import main

sys.exit(main())
