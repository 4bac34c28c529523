"""whyoom.holders() names each kind of holder, and what it says that they retain is right."""

import tap
from harness import JOBS, TorchCase
from holder_checks import with_checks_of


@with_checks_of(JOBS / "holder_kinds.py")
class Kinds(TorchCase):
    pass


if __name__ == "__main__":
    tap.main()
