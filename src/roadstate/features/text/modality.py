"""The text of a sample: topic, background and item description, a token for each sentence.

Templated clauses are a closed set, so each is encoded once and a batch only points to them.
"""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveFloat

from roadstate.data.types import SeriesSet
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Arrays, Inputs
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.modality import Modality, ModalitySettings
from roadstate.features.text.clauses import Clauses
from roadstate.features.text.encoder import MINI_LM, embed_texts, pinned
from roadstate.features.text.llm import LanguageModel
from roadstate.records import Array

TOPICS = {
    "series": ("A traffic time series.", "Traffic follows a daily pattern that differs by place and by day."),
    "congestion": ("Recent speeds at one road sensor.", "Speeds fall at the rush hours and after incidents."),
}
BIN_SAMPLES = 20_000
PROMPT_VALUES = 24


class TextSettings(ModalitySettings):
    """Where a sample's text comes from."""

    textual: bool = True
    """Use the text branch."""
    text_encoder: str = MINI_LM
    topic: str | None = None
    background: str | None = None
    """These two describe the data set as a whole."""
    descriptions: Literal["template", "local-llm", "remote-llm"] = "template"
    """What describes each case, besides the template and any text that the data brings."""
    language_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    language_model_timeout_s: PositiveFloat = 60

    def modalities(self) -> tuple[str, ...]:
        return ("text",) if self.textual else ()


@dataclass(frozen=True, kw_only=True)
class Text(Modality):
    """Adds `clauses` [B, slots], rows of the table `clauses`, and `own_text` [B, D] where cases have their own."""

    heading: tuple[str, str]
    """The topic and the background."""
    clauses: Clauses
    vectors: Array
    """[sentences, D]"""
    encoder: str
    from_data: bool
    """The training data brought a text for each case."""
    writer: LanguageModel | None

    @classmethod
    def fit(cls, data: Any, inputs: Inputs, train: np.ndarray, settings: Any, cache: EmbeddingCache) -> Self:
        are_cases = isinstance(data, SeriesSet)
        writer = None
        if settings.descriptions != "template":
            if not are_cases:
                raise RoadstateError(
                    "A language model cannot describe every window of a table. Use descriptions=template."
                )
            remote = settings.descriptions == "remote-llm"
            writer = LanguageModel(settings.language_model, remote, settings.language_model_timeout_s)
        topic, background = TOPICS[data.task]
        heading = (
            settings.topic or data.about.topic or topic,
            settings.background or data.about.background or background,
        )
        sample = np.random.default_rng(0).permutation(train)[:BIN_SAMPLES]
        clauses = Clauses.fit(inputs(sample)["values"], data.steps_per_day if settings.clock else None)
        sentences = [*heading, *(clause for slot in clauses.slots() for clause in slot)]
        encoder = pinned(settings.text_encoder)
        return cls(
            heading=heading,
            clauses=clauses,
            vectors=embed_texts(sentences, encoder, cache),
            encoder=encoder,
            from_data=are_cases and bool(data.texts),
            writer=writer,
        )

    def tables(self) -> Arrays:
        return {"clauses": self.vectors}

    def describe(self, batch: Arrays) -> list[str]:
        """Each sample's templated text, as a reader would see it."""
        slots = self.clauses.slots()
        chosen = self.clauses.choose(batch["values"], batch["start"])
        return [" ".join([*self.heading, *(slot[i] for slot, i in zip(slots, row, strict=True))]) for row in chosen]

    def _own_texts(self, data: SeriesSet, batch: Arrays, index: np.ndarray) -> list[str]:
        if self.from_data and data.texts is None:
            raise RoadstateError(
                f"The model was fitted with a text for each case. Add a text column to {data.about.name}."
            )
        texts = [data.texts[case] if self.from_data and data.texts else "" for case in index]
        if self.writer is None:
            return texts
        series = batch["values"].mean(axis=1)
        shown = series[:, :: -(-series.shape[1] // PROMPT_VALUES)]
        prompts = [
            f"{facts} Its standardised values are: {', '.join(f'{value:.1f}' for value in row)}. "
            "Describe this series in one sentence."
            for facts, row in zip(self.describe(batch), shown, strict=True)
        ]
        return [f"{own} {written}".strip() for own, written in zip(texts, self.writer.describe(prompts), strict=True)]

    def attach(self, data: Any, inputs: Inputs, cache: EmbeddingCache) -> Inputs:
        firsts = np.cumsum([0, *[1] * len(self.heading), *map(len, self.clauses.slots())])[:-1]
        own: dict[int, np.ndarray] = {}

        def gather(index: np.ndarray) -> Arrays:
            batch = inputs(index)
            batch["clauses"] = np.tile(firsts, (len(index), 1))
            batch["clauses"][:, len(self.heading) :] += self.clauses.choose(batch["values"], batch["start"])
            if self.from_data or self.writer:
                if len(new := np.setdiff1d(index, list(own))):
                    vectors = embed_texts(self._own_texts(data, inputs(new), new), self.encoder, cache)
                    own.update(zip(new.tolist(), vectors, strict=True))
                batch["own_text"] = np.stack([own[case] for case in index.tolist()])
            return batch

        return gather
