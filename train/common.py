"""What the scripts for the papers' tables share."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path

from hpe_tf.errors import HpeError

sys.path.append(str(Path(__file__).parents[1] / "tools"))
from markdown_table import markdown_table

__all__ = ["markdown_table", "run_script"]


def run_script(main: Callable[[], None]) -> None:
    """Log progress to stderr, and end with one line on bad input or Ctrl-C."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hpe_tf").setLevel(logging.INFO)
    try:
        main()
    except (HpeError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
