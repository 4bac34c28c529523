"""`whyoom doctor`: records a short job on this machine, and compares that with PyTorch's view."""
