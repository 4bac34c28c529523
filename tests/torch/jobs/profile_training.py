"""Profiles two steps on the device named as the argument, and saves them as profile.pickle."""

import json
import sys

import torch
import whyoom
from training import Trainer

trainer = Trainer(sys.argv[1])
trainer.step()

profiler = torch.profiler.profile(record_shapes=True, profile_memory=True, with_stack=True)
whyoom.check_profiler(profiler)
with profiler:
    trainer.train(2)
    kept = torch.empty(3 << 20, dtype=torch.uint8, device=trainer.device)
whyoom.save_profile(profiler, "profile.pickle")

print(json.dumps({"parameters": [parameter.nbytes for parameter in trainer.model.parameters()]}))
