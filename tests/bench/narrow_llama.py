"""A Llama whose layers are small enough to train many of them on the stand-in."""

from transformers import LlamaConfig


def make_config(n_layers: int) -> LlamaConfig:
    return LlamaConfig(
        vocab_size=8000,
        hidden_size=256,
        intermediate_size=704,
        num_hidden_layers=n_layers,
        num_attention_heads=4,
        use_cache=False,
    )
