"""The recipe's sizes and pretrained models."""

from dataclasses import dataclass

from rel_gerbil.training.pretrained import Pretrained

MINILM = Pretrained(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
ROBERTA = Pretrained("FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b")


@dataclass(frozen=True)
class Settings:
    """The defaults are the bundled pack's. An amount of training is in passes over its data."""

    seed: int = 0
    encoder: Pretrained = MINILM
    teacher: Pretrained = ROBERTA
    # As many entities get a vector and links of their own as fit in 95 MB.
    known_entities: int = 280_000
    word_passes: int = 3
    teacher_passes: float = 2
    taught_paragraphs: int = 20_000
    full_encoder_passes: float = 0.2
    small_encoder_passes: float = 0.24
    # The small encoder's share of the full one's running time.
    small_encoder_share: float = 0.22
    tuning_passes: float = 0.4
    ranker_pages: float = 1
    ranker_passes: int = 3
    # Ment-norm is only for the mentions of which the ranker is less sure than this.
    doubtful_below: float = 0.95
    ment_norm_passes: int = 2
    paper_passes: int = 2
