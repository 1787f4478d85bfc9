"""Trains the word space: an entity's own words should point where the words around its links do."""

import re
from collections import Counter
from itertools import chain
from pathlib import Path

import marisa_trie
import numpy as np
import torch
from anyascii import anyascii
from scipy.sparse import csr_array
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from rel_gerbil.kb.files import save_trie
from rel_gerbil.kb.stop_words import STOP_WORDS
from rel_gerbil.kb.vectors import WORD, VectorTable, WordVectors, rotation, unit
from rel_gerbil.progress import tracked
from rel_gerbil.sources.knowledge import Knowledge
from rel_gerbil.sources.vectors import link_contexts, text_bags
from rel_gerbil.training.precision import fastest_dtype
from rel_gerbil.training.pretrained import Pretrained
from rel_gerbil.training.schedule import update

DIMENSIONS = 128
_WORDS = 60_000
_YEAR = re.compile(r"(1[789]|20)\d\d")
_BATCH = 2048
_LINKS_PER_ENTITY = 30


def train_word_space(
    knowledge: Knowledge, encoder: Pretrained, folder: Path, *, seed: int, epochs: int = 3
) -> None:
    """Write the vocabulary and its vectors to the folder."""
    counts = _vocabulary(knowledge)
    trie = marisa_trie.Trie(counts)
    vocabulary = [trie.restore_key(number) for number in range(len(trie))]
    frequency = np.array([counts[word] for word in vocabulary], np.float32)
    start = unit(_pretrained(vocabulary, encoder)) / np.sqrt(1 + frequency[:, None] / 5000)
    words = WordVectors(dict(trie.items()), VectorTable.quantize(start))

    rows = {title: row for row, title in enumerate(knowledge.articles)}
    rows |= {name: rows[title] for name, title in knowledge.redirects.items()}
    contexts = link_contexts(knowledge.paragraphs, rows, words)
    texts = text_bags(list(knowledge.articles.items()), words)
    keep = _LINKS_PER_ENTITY / np.bincount(contexts.entities)[contexts.entities]
    keep[np.diff(texts.indptr)[contexts.entities] == 0] = 0
    random = np.random.default_rng(seed)
    links = np.concatenate(
        [random.permutation(np.flatnonzero(random.random(len(keep)) < keep)) for _ in range(epochs)]
    )

    table = torch.nn.Parameter(torch.from_numpy(start))
    optimizer = torch.optim.Adam([table], lr=0.01, fused=True)
    batches = np.array_split(links, max(len(links) // _BATCH, 1))
    for step, batch in enumerate(tracked(batches, "word space")):
        around = _embed(contexts.bags(batch, len(vocabulary)), table)
        described = _embed(texts[contexts.entities[batch]], table)
        logits = (12 * around) @ described.T
        loss = functional.cross_entropy(logits, torch.arange(len(batch)))
        update(optimizer, loss, step / len(batches))
    save_trie(folder, "words", trie)
    VectorTable.quantize(table.detach().numpy()).save(folder, "word")


def _vocabulary(knowledge: Knowledge) -> dict[str, int]:
    texts = chain(
        (paragraph.text for paragraph in knowledge.paragraphs),
        (f"{title} {article.description}" for title, article in knowledge.articles.items()),
    )
    written = Counter(chain.from_iterable(map(WORD.findall, texts)))
    counts: Counter[str] = Counter()
    for word, count in written.items():
        word = anyascii(word).lower()
        if (word.isalpha() and len(word) > 1 and word not in STOP_WORDS) or _YEAR.fullmatch(word):
            counts[word] += count
    return dict(counts.most_common(_WORDS))


def _pretrained(vocabulary: list[str], encoder: Pretrained) -> np.ndarray:
    """The principal components of the encoder's view of each word alone."""
    tokenizer = encoder.load(AutoTokenizer)
    model = encoder.load(AutoModel).eval().to(fastest_dtype())
    parts = []
    for first in range(0, len(vocabulary), 512):
        batch = tokenizer(vocabulary[first : first + 512], padding=True, return_tensors="pt")
        with torch.inference_mode():
            parts.append((model(**batch)[0].float() * batch["attention_mask"][..., None]).sum(1))
    vectors = unit(torch.cat(parts).numpy())
    vectors -= vectors.mean(axis=0)
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    return vectors @ axes[:, -DIMENSIONS:] @ rotation(DIMENSIONS)


def _embed(bags: csr_array, table: torch.Tensor) -> torch.Tensor:
    summed = functional.embedding_bag(
        torch.from_numpy(bags.indices.astype(np.int64)),
        table,
        torch.from_numpy(bags.indptr[:-1].astype(np.int64)),
        mode="sum",
        per_sample_weights=torch.from_numpy(bags.data),
    )
    return functional.normalize(summed, dim=1, eps=1e-6)
