"""Item descriptions from a language model: a local one, or one behind an OpenAI-compatible endpoint."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from roadstate.errors import RoadstateError
from roadstate.features.text.chat_endpoint import ChatEndpoint
from roadstate.features.text.encoder import pretrained
from roadstate.files import home, write_text
from roadstate.progress import progress

MAX_NEW_TOKENS = 64


def _local(model_name: str, prompt: str) -> str:
    tokenizer, model = pretrained("AutoModelForCausalLM", model_name, "language_model")
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": prompt}]
        tokens = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True, return_tensors="pt")
    else:
        tokens = tokenizer(prompt, return_tensors="pt")
    written = model.generate(**tokens.to(model.device), max_new_tokens=MAX_NEW_TOKENS, do_sample=False)
    return str(tokenizer.decode(written[0, tokens["input_ids"].shape[1] :], skip_special_tokens=True))


@dataclass(frozen=True)
class LanguageModel:
    """A model that describes cases. Each answer is kept, by the model and the prompt."""

    name: str
    remote: bool
    timeout_s: float

    @cached_property
    def _endpoint(self) -> ChatEndpoint:
        return ChatEndpoint(self.name, MAX_NEW_TOKENS, self.timeout_s)

    def _answer(self, prompt: str) -> str:
        key = hashlib.sha256(json.dumps([self.name, self.remote, prompt]).encode()).hexdigest()
        kept = home() / "descriptions" / f"{key}.txt"
        if kept.exists() and (answer := kept.read_text(encoding="utf-8")).strip():
            return answer
        answer = self._endpoint.ask(prompt) if self.remote else _local(self.name, prompt)
        if not answer.strip():
            raise RoadstateError(
                f"The language model {self.name} gave an empty answer. Run again, or choose another language_model."
            )
        write_text(kept, answer)
        return answer

    def describe(self, prompts: Sequence[str]) -> list[str]:
        """An answer for each prompt."""
        return [self._answer(prompt) for prompt in progress(prompts, "describing", unit="case")]
