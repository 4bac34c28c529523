"""A search for holders runs none of the job's code, changes nothing, and keeps to its limits."""

import tap
from harness import JOBS, TorchCase
from holder_checks import with_checks_of


@with_checks_of(JOBS / "holder_harmless.py")
class Harmless(TorchCase):
    pass


if __name__ == "__main__":
    tap.main()
