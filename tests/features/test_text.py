import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import roadstate
from roadstate import retries
from roadstate.data.reading import read
from roadstate.data.types import About, SeriesSet
from roadstate.errors import RoadstateError
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.text import chat_endpoint, llm
from roadstate.features.text import encoder as text_encoder
from roadstate.features.text.clauses import Clauses
from roadstate.features.text.encoder import MINI_LM, embed_texts
from roadstate.models.fitting import fit_model
from roadstate.models.networks.predictor import augment
from roadstate.models.registry import model_settings
from roadstate.tasks.preparation import prepare
from tests.data.digitraffic_service import Clock

KEY = "sk-test-1b7c93"


def noise(count=30, **fields):
    values = np.random.default_rng(0).normal(size=(count, 1, 8)).astype(np.float32)
    return SeriesSet(about=About(name="noise"), values=values, labels=("a", "b") * (count // 2), **fields)


def texts(data, **changes):
    modalities, inputs = augment(prepare(data), model_settings("mtp", "series", changes), EmbeddingCache.default())
    return modalities["text"], inputs(np.arange(len(data.values)))


def test_clauses_name_the_level_and_the_hours():
    days = np.random.default_rng(0).normal(size=(500, 1, 48)).astype(np.float32) + 9 * (np.arange(48) == 16)
    clauses, day = Clauses.fit(days, steps_per_day=48), np.full((1, 1, 48), 5, np.float32)
    day[..., [16, 41, 6]] = [12, 11, 4]
    chosen = clauses.choose(day, start=np.zeros(1))[0]
    said = [slot[number] for slot, number in zip(clauses.slots(), chosen, strict=True)]
    assert said[0] == "The average level is extremely high."
    assert said[4:7] == [
        "It peaks at about 8:00.",
        "It is lowest at about 3:00.",
        "It stands out most above the usual pattern at about 20:00.",
    ]


def test_a_batch_points_to_the_embeddings_of_the_sentences_that_describe_it():
    text, batch = texts(noise(), topic="Bicycles on a bridge.", background="Counted by a loop.")
    sentences = [f"{sentence}." for sentence in text.describe(batch)[3].rstrip(".").split(". ")]
    assert sentences[:2] == ["Bicycles on a bridge.", "Counted by a loop."]
    assert np.array_equal(text.vectors[batch["clauses"][3]], embed_texts(sentences, MINI_LM, EmbeddingCache.default()))


def test_each_distinct_text_is_encoded_once_and_meaning_is_kept(tmp_path, monkeypatch):
    encoded, encode, cache = [], text_encoder._encode, EmbeddingCache((tmp_path,))
    monkeypatch.setattr(text_encoder, "_encode", lambda new, name: encoded.extend(new) or encode(new, name))
    jam, _, queue = embed_texts(["a traffic jam", "a traffic jam", "cars are queuing"], MINI_LM, cache)
    again, soup = embed_texts(["a traffic jam", "leek soup " * 500], MINI_LM, cache)
    assert len(encoded) == 3
    assert np.array_equal(jam, again)
    assert jam @ queue > jam @ soup + 0.2


def test_the_users_own_text_is_learned_from_and_then_needed():
    data = noise(texts=tuple(f"{word} on day {day}" for day in range(15) for word in ("heavy snow", "a street party")))
    prepared = prepare(data)
    settings = model_settings("mtp", "series", {"numeric": False, "visual": False, "epochs": 5, "min_steps": 60})
    model, test = fit_model(prepared, "mtp", settings), prepared.split.test
    assert np.array_equal(model.probabilities(data, test.index).argmax(axis=-1), test.labels)
    with pytest.raises(RoadstateError, match="Add a text column"):
        model.probabilities(replace(data, texts=None), test.index)


def test_templated_text_needs_no_encoder_to_predict(tmp_path, monkeypatch):
    roadstate.fit("chinatown", tmp_path / "m", settings={"epochs": 1, "min_steps": 0})
    monkeypatch.setenv("ROADSTATE_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.delattr(text_encoder, "pretrained")
    assert len(roadstate.predict(tmp_path / "m", read("chinatown")).table()) == 363


@pytest.fixture
def endpoint(monkeypatch, tmp_path):
    """A chat server that first acts out `faults`, and keeps the `requests`."""
    released = threading.Event()

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            fault = server.faults.pop(0) if server.faults else 200
            if fault == "silence":
                released.wait()
                return
            said = {"choices": [{"message": {"content": f"A day, number {len(server.requests)}."}}]}
            refused = [name for name in server.refuses if name in body]
            if refused:
                fault = 400
                said = {"error": {"message": f"Unsupported parameter: '{refused[0]}'", "param": refused[0]}}
            elif fault == "empty" or body.get("max_tokens", body.get("max_completion_tokens")) < server.thinks:
                said = {"choices": [{"message": {"content": None}, "finish_reason": "length"}]}
            elif fault != 200:
                said = {"error": f"bad key {KEY}"}
            self.send_response(200 if isinstance(fault, str) else fault)
            self.send_header("Retry-After", "20")
            self.end_headers()
            self.wfile.write(json.dumps(said).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        server.requests, server.faults, server.refuses = [], [], []
        server.thinks = 0
        server.clock = Clock()
        monkeypatch.setattr(retries, "time", server.clock)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(chat_endpoint.URL_VARIABLE, f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv(chat_endpoint.KEY_VARIABLE, KEY)
        monkeypatch.setenv("ROADSTATE_HOME", str(tmp_path / "home"))
        yield server
        released.set()
        server.shutdown()


def test_an_endpoint_is_asked_again_after_passing_faults_and_never_twice_for_an_answer(endpoint):
    endpoint.faults = [429, "silence"]
    model = llm.LanguageModel("writer", remote=True, timeout_s=1.5)
    assert model.describe(["one", "one"]) == ["A day, number 3."] * 2
    path, authorization, body = endpoint.requests[-1]
    assert (path, authorization, len(endpoint.requests)) == ("/v1/chat/completions", f"Bearer {KEY}", 3)
    assert (body["model"], body["messages"]) == ("writer", [{"role": "user", "content": "one"}])
    assert endpoint.clock.seconds == 20 + 4


@pytest.mark.parametrize(("refuses", "requests"), [(["max_tokens", "temperature"], 4), ([], 3)])
def test_a_reasoning_model_gets_the_parameters_and_the_room_that_it_needs(endpoint, refuses, requests):
    endpoint.refuses = refuses
    endpoint.thinks = 1000
    answers = llm.LanguageModel("thinker", remote=True, timeout_s=30).describe(["one", "two"])
    assert answers == [f"A day, number {requests - 1}.", f"A day, number {requests}."]


def test_an_empty_answer_is_not_kept(endpoint):
    endpoint.faults = ["empty", "empty"]
    model = llm.LanguageModel("writer", remote=True, timeout_s=30)
    with pytest.raises(RoadstateError, match="empty answer"):
        model.describe(["one"])
    assert model.describe(["one"]) == ["A day, number 3."]


@pytest.mark.parametrize(
    ("fault", "cause"), [(401, "401.*KEY"), (400, "400.*language_model"), ("nonsense", "no chat completion")]
)
def test_a_refusal_is_one_line_without_the_key(endpoint, fault, cause):
    endpoint.faults = [fault]
    with pytest.raises(RoadstateError, match=cause) as refusal:
        llm.LanguageModel("writer", remote=True, timeout_s=30).describe(["one"])
    assert KEY not in str(refusal.value)
    assert len(endpoint.requests) == 1


def test_the_key_reaches_no_log_run_report_or_model(endpoint, tmp_path, capfd, caplog):
    caplog.set_level("INFO")
    fitted = roadstate.fit(
        noise(10), tmp_path / "m", settings={"descriptions": "remote-llm", "epochs": 1, "min_steps": 0}
    )
    assert len(endpoint.requests) == 10
    assert "own_text" in fitted.model.predictor.network.shape.inputs
    assert fitted.run_id
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY.encode() not in written + "".join([*capfd.readouterr(), caplog.text]).encode()


def test_a_local_model_writes_descriptions(monkeypatch):
    monkeypatch.setattr(llm, "MAX_NEW_TOKENS", 12)
    name = model_settings("mtp", "series").language_model
    (answer,) = llm.LanguageModel(name, remote=False, timeout_s=1).describe(["What is the capital of France?"])
    assert "Paris" in answer
    assert "What is" not in answer
