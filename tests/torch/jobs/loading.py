"""One rank of a job whose DataLoader workers allocate tensors, under each start method."""

import os

import torch
from probes import allocate
from torch.utils.data import DataLoader, Dataset

# A spawned worker runs this too, before it knows that it is one.
TABLE = torch.arange(8)


class Numbers(Dataset):
    def __len__(self):
        return len(TABLE)

    def __getitem__(self, index):
        return TABLE[index] * 2


def main():
    rank = int(os.environ["RANK"])
    for method in (["fork", "spawn"], ["forkserver"])[rank]:
        loader = DataLoader(Numbers(), 4, num_workers=1, multiprocessing_context=method)
        assert sum(batch.sum() for batch in loader) == 56
        allocate(1000 + rank, f"cuda:{rank}")


if __name__ == "__main__":
    main()
