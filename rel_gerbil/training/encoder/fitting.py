"""The encoder's training loop."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from tokenizers import Tokenizer

from rel_gerbil.iteration import batched
from rel_gerbil.training.checkpoint import resumed_batches
from rel_gerbil.training.encoder.losses import EntityTargets, distillation_loss, label_loss
from rel_gerbil.training.encoder.network import EncoderModel, EncoderOutputs
from rel_gerbil.training.encoder.windows import Batch, EncoderExample, batches_of
from rel_gerbil.training.precision import mixed_precision
from rel_gerbil.training.schedule import update

# An example is made when its turn comes, with a new variation of its text each time.
ExampleMaker = Callable[[random.Random], EncoderExample]

_POOL_EXAMPLES = 3000
# The weights that the pretrained model lacks learn this much faster.
_NEW_WEIGHTS_FACTOR = 3
# Beside a teacher's answers, the labels count for this much.
_LABELS_WEIGHT = 0.7


def fit(
    model: EncoderModel,
    tokenizer: Tokenizer,
    examples: Sequence[ExampleMaker],
    targets: EntityTargets,
    checkpoint: Path,
    *,
    learning_rate: float,
    seed: int,
    teacher: EncoderModel | None = None,
) -> None:
    """One pass over the examples, in their order. It resumes from the checkpoint."""
    torch.manual_seed(seed)
    new = [model.shapes, model.gaps, *model.heads.parameters()]
    old = [model.positions, *model.norm.parameters(), *model.sublayers.parameters()]
    groups = [{"params": old}, {"params": new, "lr": _NEW_WEIGHTS_FACTOR * learning_rate}]
    optimizer = torch.optim.AdamW(groups, learning_rate, betas=(0.9, 0.98), fused=True)
    pools = [
        partial(made_batches, pool, tokenizer, f"{seed} {number}")
        for number, pool in enumerate(batched(examples, _POOL_EXAMPLES))
    ]
    for batch, progress in resumed_batches(pools, "encoder", model, optimizer, checkpoint):
        outputs = _outputs(model, batch)
        loss = label_loss(outputs, batch, targets)
        if teacher:
            with torch.no_grad():
                taught = _outputs(teacher, batch)
            loss = _LABELS_WEIGHT * loss + distillation_loss(outputs, taught, batch)
        update(optimizer, loss, progress)


def made_batches(examples: Sequence[ExampleMaker], tokenizer: Tokenizer, seed: str) -> list[Batch]:
    """The batches of one variation of the examples."""
    rng = random.Random(seed)
    return batches_of((make(rng) for make in examples), tokenizer, rng)


def _outputs(model: EncoderModel, batch: Batch) -> EncoderOutputs:
    with mixed_precision():
        return model(batch.inputs)
