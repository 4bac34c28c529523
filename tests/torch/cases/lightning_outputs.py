"""validation_step appends to a list that is never cleared."""

import lightning
import timm
import torch
from kit import FIX


class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.vit = timm.create_model("vit_small_patch16_224", depth=3, num_classes=10)
        self.outputs = []

    def training_step(self, batch, index):
        return torch.nn.functional.cross_entropy(self.vit(batch[0]), batch[1])

    def validation_step(self, batch, index):
        self.outputs.append(self.vit.forward_features(batch[0]))

    def on_validation_epoch_end(self):
        if FIX:
            self.outputs.clear()

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


def loader(batches):
    return torch.utils.data.DataLoader(
        [(torch.zeros(3, 224, 224), 0)] * 32 * batches, batch_size=32
    )


quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
lightning.Trainer(max_epochs=12, devices=1, precision="bf16-mixed", **quiet).fit(
    Task(), loader(4), loader(8)
)
