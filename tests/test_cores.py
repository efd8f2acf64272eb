import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_a_process_held_to_one_core_counts_one():
    hold = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    count = "from hpe_tf.cores import core_count; print(core_count())"
    assert subprocess.check_output([sys.executable, "-c", f"{hold}; {count}"], text=True).strip() == "1"
