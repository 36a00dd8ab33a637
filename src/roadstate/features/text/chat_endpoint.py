"""A language model behind an OpenAI-compatible endpoint.

The address and the key come from the environment, so no model folder or run holds or redirects them.
"""

import os
from typing import Any

import httpx

from roadstate.errors import RoadstateError
from roadstate.retries import USER_AGENT, retrying

KEY_VARIABLE = "ROADSTATE_LLM_KEY"
URL_VARIABLE = "ROADSTATE_LLM_URL"
ATTEMPTS = 6  # The waits add up to 62 s, which outlasts a limit of requests a minute.
FIRST_WAIT_S = 2.0
REASONING_TOKENS = 4096
"""A reasoning model's hidden thinking counts against its limit, and with too low a one it answers nothing."""
REMEDIES = {
    400: "Check that language_model names a chat model of this endpoint",
    401: f"Check {KEY_VARIABLE}",
    403: f"Check that {KEY_VARIABLE} may use this model",
    404: f"Check language_model, and that {URL_VARIABLE} ends in /v1",
    429: "Its rate limit or your quota is used up: run again later",
}


class ChatEndpoint:
    """It starts with the parameters that every such server knows, and changes those that a reasoning model refuses."""

    def __init__(self, model: str, max_tokens: int, timeout_s: float) -> None:
        self._model = model
        self._timeout_s = timeout_s
        self._parameters: dict[str, Any] = {"temperature": 0, "max_tokens": max_tokens}

    def ask(self, prompt: str) -> str:
        """The model's answer, which may be empty."""
        if not os.environ.get(URL_VARIABLE):
            raise RoadstateError(f"The language model {self._model} has no address. Set {URL_VARIABLE}, ending in /v1.")
        remedy = f"Check {URL_VARIABLE}"
        # Neither the reply nor the library's message is shown: either may quote the key.
        try:
            return retrying(ATTEMPTS, FIRST_WAIT_S)(self._complete, prompt)
        except httpx.HTTPStatusError as error:
            cause = f"answered with status {error.response.status_code}"
            remedy = REMEDIES.get(error.response.status_code, "Run again later")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = f"could not be reached ({type(error).__name__})"
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = "gave no chat completion"
        raise RoadstateError(f"The language model {self._model} {cause}. {remedy}. Answers so far are kept.")

    def _complete(self, prompt: str) -> str:
        reply = self._post(prompt)
        if reply.status_code == httpx.codes.BAD_REQUEST and self._give_up_refused(reply.text):
            return self._complete(prompt)
        choice = reply.raise_for_status().json()["choices"][0]
        answer = (choice["message"]["content"] or "").strip()
        spent_on_thinking = not answer and choice.get("finish_reason") == "length"
        if spent_on_thinking and self._parameters.get("max_tokens", REASONING_TOKENS) < REASONING_TOKENS:
            self._parameters["max_tokens"] = REASONING_TOKENS
            return self._complete(prompt)
        return answer

    def _post(self, prompt: str) -> httpx.Response:
        headers = {"User-Agent": USER_AGENT}
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            headers["Authorization"] = f"Bearer {key}"
        return httpx.post(
            f"{os.environ[URL_VARIABLE].rstrip('/')}/chat/completions",
            json={"model": self._model, "messages": [{"role": "user", "content": prompt}], **self._parameters},
            headers=headers,
            timeout=self._timeout_s,
        )

    def _give_up_refused(self, refusal: str) -> bool:
        """Stop sending the parameters that a refusal names. False if it names none."""
        refused = [name for name in ("max_tokens", "temperature") if name in self._parameters and name in refusal]
        for name in refused:
            del self._parameters[name]
        if "max_tokens" in refused:
            self._parameters["max_completion_tokens"] = REASONING_TOKENS
        return bool(refused)
