"""A large tagger that learns from the labelled corpora, and labels more text for the encoder."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from rel_gerbil.document import Annotation, Document
from rel_gerbil.iteration import batched
from rel_gerbil.linker.encoder import TYPES
from rel_gerbil.training.checkpoint import resumed_batches
from rel_gerbil.training.encoder.windows import IGNORED
from rel_gerbil.training.precision import fastest_dtype, mixed_precision
from rel_gerbil.training.pretrained import Pretrained
from rel_gerbil.training.schedule import update

_LABELS = ["O", *(f"{tag}-{kind}" for kind in TYPES for tag in "BI")]
_LEARNING_RATE = 5e-5
_BATCH_CHARACTERS = 5000
_POOL_DOCUMENTS = 1500


class Teacher:
    """A pretrained token classifier, fine-tuned on names and their types."""

    def __init__(self, pretrained: Pretrained, *, seed: int) -> None:
        torch.manual_seed(seed)
        self._tokenizer = pretrained.load(AutoTokenizer, add_prefix_space=True)
        # On a processor, dropout and torch's fused attention would each take a third of the time.
        self.model = pretrained.load(
            AutoModelForTokenClassification, num_labels=len(_LABELS), attn_implementation="eager"
        ).eval()

    def train(self, documents: Sequence[Document], checkpoint: Path, *, seed: int) -> None:
        """One pass over documents that fit the model's 512 tokens, in their order."""
        self.model.get_input_embeddings().requires_grad_(False)
        weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, _LEARNING_RATE, fused=True)
        pools = [
            partial(_shuffled_batches, pool, seed) for pool in batched(documents, _POOL_DOCUMENTS)
        ]
        for batch, progress in resumed_batches(pools, "teacher", self.model, optimizer, checkpoint):
            inputs = self._tokenized(batch)
            labels = torch.tensor(list(map(_labels, inputs.encodings, batch)))
            with mixed_precision():
                loss = self.model(**inputs, labels=labels).loss
            update(optimizer, loss, progress)

    def save(self, path: Path) -> None:
        torch.save(self.model.state_dict(), path)

    def load(self, path: Path) -> None:
        self.model.load_state_dict(torch.load(path, weights_only=True))

    def label(self, texts: Sequence[str]) -> Iterator[Document]:
        """The texts with their names, the shortest first."""
        self.model.to(fastest_dtype())
        for batch in _batches([Document(text=text) for text in texts]):
            inputs = self._tokenized(batch)
            with torch.inference_mode():
                best = self.model(**inputs).logits.argmax(-1).tolist()
            for document, encoding, labels in zip(batch, inputs.encodings, best, strict=True):
                yield Document(
                    text=document.text, annotations=_mentions(encoding, labels, document.text)
                )

    def _tokenized(self, batch: Sequence[Document]) -> Any:
        texts = [document.text for document in batch]
        return self._tokenizer(
            texts, padding=True, truncation=True, pad_to_multiple_of=8, return_tensors="pt"
        )


def _batches(documents: Sequence[Document]) -> list[list[Document]]:
    """Batches of documents of like length."""
    batches: list[list[Document]] = []
    for document in sorted(documents, key=lambda document: len(document.text)):
        if not batches or (len(batches[-1]) + 1) * len(document.text) > _BATCH_CHARACTERS:
            batches.append([])
        batches[-1].append(document)
    return batches


def _shuffled_batches(documents: Sequence[Document], seed: int) -> list[list[Document]]:
    batches = _batches(documents)
    random.Random(seed).shuffle(batches)
    return batches


def _labels(encoding: Any, document: Document) -> list[int]:
    """Each token's label. Only a word's first token has one."""
    labels, previous = [], None
    for word, (start, end) in zip(encoding.word_ids, encoding.offsets, strict=True):
        mention = next(
            (m for m in document.annotations if m.span[0] < end and start < m.span[1]), None
        )
        if word is None or word == previous:
            labels.append(IGNORED)
        elif mention is None:
            labels.append(0)
        else:
            tag = "B" if start <= mention.span[0] else "I"
            labels.append(_LABELS.index(f"{tag}-{mention.types[0]}"))
        previous = word
    return labels


def _mentions(encoding: Any, labels: list[int], text: str) -> tuple[Annotation, ...]:
    """A word has the label of its first token."""
    spans: list[list] = []
    is_inside, previous = False, None
    for word, (start, end), number in zip(encoding.word_ids, encoding.offsets, labels, strict=True):
        if word is None or not text[start:end].strip():
            continue
        if word != previous:
            tag, _, kind = _LABELS[number].partition("-")
            if kind and not (is_inside and tag == "I"):
                spans.append([start, end, kind])
            is_inside, previous = bool(kind), word
        if is_inside:
            # One token may hold an abbreviation's dot and the comma after it.
            spans[-1][1] = start + 1 if text[start] == "." else end
    return tuple(Annotation(start, end, types=(kind,)) for start, end, kind in spans)
