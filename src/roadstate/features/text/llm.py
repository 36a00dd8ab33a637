"""Item descriptions from a language model: a local one, or one behind an OpenAI-compatible endpoint."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

from roadstate.errors import RoadstateError
from roadstate.features.text.encoder import pretrained
from roadstate.files import home, write_text
from roadstate.progress import progress

KEY_VARIABLE, URL_VARIABLE = "ROADSTATE_LLM_KEY", "ROADSTATE_LLM_URL"
MAX_NEW_TOKENS = 64
ATTEMPTS = 4
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


def _local(model_name: str, prompt: str) -> str:
    tokenizer, model = pretrained("AutoModelForCausalLM", model_name, "language_model")
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": prompt}]
        tokens = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True, return_tensors="pt")
    else:
        tokens = tokenizer(prompt, return_tensors="pt")
    written = model.generate(**tokens.to(model.device), max_new_tokens=MAX_NEW_TOKENS, do_sample=False)
    return str(tokenizer.decode(written[0, tokens["input_ids"].shape[1] :], skip_special_tokens=True))


def _remote(model_name: str, prompt: str, timeout_s: float) -> str:
    """The address and the key come from the environment, so no model folder or run holds or redirects them."""
    import httpx
    from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

    url, key = os.environ.get(URL_VARIABLE), os.environ.get(KEY_VARIABLE, "").strip()
    if not url:
        raise RoadstateError(f"The language model {model_name} has no address. Set {URL_VARIABLE}, ending in /v1.")

    def may_pass(error: BaseException) -> bool:
        if isinstance(error, httpx.HTTPStatusError):
            return error.response.status_code in PASSING_STATUSES
        return isinstance(error, httpx.TransportError)

    @retry(
        retry=retry_if_exception(may_pass),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(0.25),
        reraise=True,
    )
    def ask() -> str:
        messages = [{"role": "user", "content": prompt}]
        reply = httpx.post(
            f"{url.rstrip('/')}/chat/completions",
            json={"model": model_name, "messages": messages, "temperature": 0, "max_tokens": MAX_NEW_TOKENS},
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=timeout_s,
        )
        return reply.raise_for_status().json()["choices"][0]["message"]["content"].strip()

    # Neither the reply nor the library's message is shown: either may quote the key.
    try:
        return ask()
    except httpx.HTTPStatusError as error:
        cause = f"answered with status {error.response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = f"could not be reached ({type(error).__name__})"
    except (ValueError, LookupError, TypeError, AttributeError):
        cause = "gave no chat completion"
    raise RoadstateError(
        f"The language model {model_name} {cause}. Check {URL_VARIABLE} and {KEY_VARIABLE}; answers so far are kept."
    )


@dataclass(frozen=True)
class LanguageModel:
    """A model that describes cases. Each answer is kept, by the model and the prompt."""

    name: str
    remote: bool
    timeout_s: float

    def _answer(self, prompt: str) -> str:
        key = hashlib.sha256(json.dumps([self.name, self.remote, prompt]).encode()).hexdigest()
        kept = home() / "descriptions" / f"{key}.txt"
        if not kept.exists():
            write_text(kept, _remote(self.name, prompt, self.timeout_s) if self.remote else _local(self.name, prompt))
        return kept.read_text(encoding="utf-8")

    def describe(self, prompts: Sequence[str]) -> list[str]:
        """An answer for each prompt."""
        return [self._answer(prompt) for prompt in progress(prompts, "describing", unit="case")]
