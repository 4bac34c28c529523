"""Small models of real architectures, built from their configs, and real ways of running them."""

import itertools

import lightning
import timm
import torch
import torch.distributed as dist
import transformers
from peft import LoraConfig, get_peft_model
from torch.distributed.fsdp import fully_shard
from torch.testing._internal.distributed.fake_pg import FakeStore

VOCABULARY = 2000
BATCH = 16
LENGTH = 768
IMAGE_SIZE = 448
N_STEPS = 4

# The stand-in runtime has no cuDNN.
torch.backends.cudnn.enabled = False


def make_model(architecture, **changes):
    if architecture == "vit":
        return timm.create_model(
            "vit_tiny_patch16_224", depth=3, num_classes=10, img_size=IMAGE_SIZE
        )
    sizes = {
        "llama": {"hidden_size": 256, "intermediate_size": 704, "num_hidden_layers": 3},
        "gpt2": {"n_embd": 256, "n_layer": 3},
        "gpt_neox": {"hidden_size": 256, "intermediate_size": 1024, "num_hidden_layers": 3},
    }
    tokens = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(
        architecture, num_attention_heads=4, **tokens, **sizes[architecture], **changes
    )
    return transformers.AutoModelForCausalLM.from_config(config)


def list_layers(model):
    lists = (module for module in model.modules() if isinstance(module, torch.nn.ModuleList))
    return list(next(lists))


def make_tokens(device="cpu"):
    return torch.ones(BATCH, LENGTH, dtype=torch.long, device=device)


def run_trainer(model, watch, **changes):
    settings = transformers.TrainingArguments(
        "unused",
        per_device_train_batch_size=BATCH,
        max_steps=N_STEPS,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        **changes,
    )
    rows = [{"input_ids": row, "labels": row} for row in make_tokens()] * 2 * N_STEPS
    trainer = transformers.Trainer(model, settings, train_dataset=rows, eval_dataset=rows[:BATCH])
    # Padding reads sizes back from the device, which the stand-in does not compute.
    trainer.accelerator.pad_across_processes = lambda tensor, **_: tensor
    watch(model)
    trainer.train()
    trainer.evaluate()


def trainer(architecture, watch):
    run_trainer(make_model(architecture, use_cache=False), watch)


def lora(architecture, watch):
    """On a frozen bfloat16 model, with accumulation and checkpointing."""
    frozen = make_model(architecture, use_cache=False).bfloat16()
    adapters = LoraConfig(r=8, target_modules="all-linear", task_type="CAUSAL_LM")
    run_trainer(
        get_peft_model(frozen, adapters),
        watch,
        bf16=True,
        gradient_accumulation_steps=2,
        gradient_checkpointing=True,
    )


class Task(lightning.LightningModule):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def training_step(self, batch, index):
        if isinstance(self.model, timm.models.VisionTransformer):
            return torch.nn.functional.cross_entropy(self.model(batch[0]), batch[1])
        return self.model(batch, labels=batch, use_cache=False).loss

    validation_step = training_step

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


def fit(architecture, watch):
    task = Task(make_model(architecture))
    sample = (
        (torch.zeros(3, IMAGE_SIZE, IMAGE_SIZE), 0) if architecture == "vit" else make_tokens()[0]
    )
    loader = torch.utils.data.DataLoader([sample] * BATCH * N_STEPS, batch_size=BATCH)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    watch(task)
    lightning.Trainer(max_epochs=1, devices=1, precision="bf16-mixed", **quiet).fit(
        task, loader, loader
    )


def generate(architecture, watch):
    """With weights that from_pretrained() puts on the GPU, from threads of its own."""
    make_model(architecture).save_pretrained(architecture)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        architecture, device_map="cuda", use_kernels=False
    )
    # The flag that ends generation is read back from the device too.
    turns = itertools.count(1)
    model._has_unfinished_sequences = lambda *_, **__: next(turns) <= 12
    model.generate(make_tokens("cuda"), max_new_tokens=12, do_sample=False, pad_token_id=0)
    watch(model, now=True)


def shard(architecture, watch):
    """FSDP2, as the first of two ranks."""
    dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
    mesh = dist.init_device_mesh("cuda", (2,))
    model = make_model(architecture, use_cache=False)
    for part in (*list_layers(model), model):
        fully_shard(part, mesh=mesh)
    optimizer = torch.optim.AdamW(model.parameters())
    watch(model)
    for _ in range(N_STEPS):
        tokens = make_tokens("cuda")
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
