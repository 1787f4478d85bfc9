"""The precision in which transformers are trained and run on this processor."""

import torch

# The instructions of x86 and of ARM that multiply in bfloat16.
_BFLOAT16_INSTRUCTIONS = ("avx512_bf16", "amx_bf16", "bf16")


def fastest_dtype() -> torch.dtype:
    """bfloat16 if the processor has it. Elsewhere torch emulates it, far slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    is_native = any(capabilities.get(name) for name in _BFLOAT16_INSTRUCTIONS)
    return torch.bfloat16 if is_native else torch.float32


def mixed_precision() -> torch.autocast:
    """A block whose matrix products are in the fastest type, while the weights stay float32."""
    return torch.autocast("cpu", torch.bfloat16, enabled=fastest_dtype() == torch.bfloat16)
