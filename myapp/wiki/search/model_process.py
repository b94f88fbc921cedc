"""The local model's process. Only this module imports the libraries of the extra `meaning`."""

import json
import select
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
from tokenizers import Tokenizer, Truncation

_IDLE_SECONDS = 300
_MAX_TOKENS = 512
_POOLING, _PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"


class Model:
    """In the layout of sentence-transformers, whose files say how to pool and what to prefix."""

    def __init__(self, folder: Path) -> None:
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            folder / "onnx/model.onnx", options, providers=["CPUExecutionProvider"]
        )
        self._takes_first_token = _read(folder / _POOLING).get("pooling_mode_cls_token")
        self._prompts = _read(folder / _PROMPTS).get("prompts", {})

    def embed(self, text: str, is_question: bool) -> Any:
        prompt = self._prompts.get("query" if is_question else "document", "")
        tokens = self._tokenizer.encode(prompt + text)
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {
            one.name: numpy.array([given[one.name]], numpy.int64)
            for one in self._session.get_inputs()
        }
        states = self._session.run(None, inputs)[0][0]
        return (states[0] if self._takes_first_token else states.mean(axis=0)).tolist()


def _read(path: Path) -> Any:
    return json.loads(path.read_text()) if path.exists() else {}


@lru_cache(maxsize=1)
def _model(folder: str) -> Model:
    return Model(Path(folder))


def _download(name: str, folder: str) -> None:
    from huggingface_hub import snapshot_download

    # The weights come last, so that a model that has them is whole.
    for files in ([_POOLING, _PROMPTS, "tokenizer.json"], ["onnx/model.onnx"]):
        snapshot_download(name, allow_patterns=files, local_dir=folder)


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        if "download" in request:
            _download(request["download"], request["folder"])
            return {"value": None}
        model = _model(request["folder"])
        return {"value": [model.embed(text, request["is_question"]) for text in request["texts"]]}
    except Exception as error:  # These libraries have no common kind of error.
        doing = "downloaded" if "download" in request else "run"
        cause = str(error).strip().partition("\n")[0][:300]
        return {"error": f"The local model could not be {doing}: {cause}"}


if __name__ == "__main__":
    while select.select([sys.stdin], [], [], _IDLE_SECONDS)[0] and (
        line := sys.stdin.buffer.readline()
    ):
        print(json.dumps(_answer(json.loads(line))), flush=True)
