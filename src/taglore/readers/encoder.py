"""A sentence embedding model in ONNX form, from a folder or from Hugging Face."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from taglore.errors import DataError, missing_extra

MODEL_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")

_FULL_PRECISION = ("onnx/model.onnx", "model.onnx")
_QUANTIZED = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx")
_TOKENIZER, _POOLING, _LIMITS = (
    "tokenizer.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
)
_TIMEOUT = 5  # seconds
# From [token, dimension], by their keys in sentence-transformers' settings.
_POOLINGS: dict[str, Callable[[NDArray[np.float32]], NDArray[np.float32]]] = {
    "pooling_mode_cls_token": lambda states: states[0],
    "pooling_mode_lasttoken": lambda states: states[-1],
    "pooling_mode_max_tokens": lambda states: states.max(axis=0),
}


class Encoder:
    """Raises `SettingError` without the extra, and `DataError` if the model cannot be had."""

    def __init__(self, source: str, *, quantized: bool = True) -> None:
        self.source = source
        networks = _QUANTIZED + _FULL_PRECISION if quantized else _FULL_PRECISION + _QUANTIZED
        try:
            import onnxruntime
            import tokenizers

            folder = Path(source) if Path(source).is_dir() else _fetched(source, networks)
        except ImportError:
            raise missing_extra("An embedding model", "embeddings") from None
        self.folder = folder
        network = next((folder / name for name in networks if (folder / name).is_file()), None)
        if network is None or not (folder / _TOKENIZER).is_file():
            missing = _TOKENIZER if network else " or ".join(_FULL_PRECISION)
            raise DataError(f"The folder {source} has no {missing}.")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # so that a vector does not depend on the cores
        try:
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
            self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
            self._pooling, limits = (_settings(folder / name) for name in (_POOLING, _LIMITS))
            self._most_tokens = limits.get("max_seq_length")
            self._inputs = [one.name for one in self._session.get_inputs()]
            outputs = [one.name for one in self._session.get_outputs()]
            self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
            self.size = len(self.encode("a", 8))
        except Exception as error:  # neither library has an error class of its own
            raise DataError(f"Cannot run {source} as an embedding model: {error!s:.200}") from error

    def n_tokens(self, text: str) -> int:
        tokens = self._tokenizer.encode(
            text, add_special_tokens=False, padding=None, truncation=None
        )
        return len(tokens.ids)

    def encode(self, text: str, most_tokens: int) -> NDArray[np.float32]:
        return self.encode_together([text], most_tokens)[0]

    def encode_together(self, texts: Sequence[str], most_tokens: int) -> NDArray[np.float32]:
        """A run for each length, which is three times as fast for short texts.

        An 8-bit model scales its activations by the whole run, so each vector depends a little on
        the other texts.
        """
        from tokenizers import Truncation

        limit = Truncation(min(most_tokens, self._most_tokens or most_tokens))
        tokens = [self._tokenizer.encode(t, padding=None, truncation=limit).ids for t in texts]
        pool = next((pool for mode, pool in _POOLINGS.items() if self._pooling.get(mode)), _mean)
        found: dict[int, NDArray[np.float32]] = {}
        for length in set(map(len, tokens)):
            places = [place for place, own in enumerate(tokens) if len(own) == length]
            ids = np.array([tokens[place] for place in places], np.int64)
            known = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            (states,) = self._session.run([self._output], {n: known[n] for n in self._inputs})
            states = states.reshape(len(places), -1, states.shape[-1]).astype(np.float32)
            found |= dict(zip(places, map(pool, states), strict=True))
        return np.array([found[place] for place in range(len(texts))])


def _mean(states: NDArray[np.float32]) -> NDArray[np.float32]:
    return states.mean(axis=0)


def _settings(path: Path) -> dict[str, int]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _fetched(name: str, networks: Sequence[str]) -> Path:
    """The model's folder in Hugging Face's cache. One that is there already needs no network."""
    import huggingface_hub as hub

    try:
        for network in networks:
            paths = [hub.try_to_load_from_cache(name, file) for file in (network, _TOKENIZER)]
            if all(isinstance(path, str) for path in paths):
                return Path(paths[1]).parent
        # Asked first, since a download with no connection goes on trying for half a minute.
        files = [one.rfilename for one in hub.model_info(name, timeout=_TIMEOUT).siblings or ()]
        if found := next((network for network in networks if network in files), None):
            # Large weights are in files beside the network. The tokenizer marks a whole download.
            for file in (f for f in files if f.startswith(found) or f in (_POOLING, _LIMITS)):
                hub.hf_hub_download(name, file)
            return Path(hub.hf_hub_download(name, _TOKENIZER)).parent
    except Exception as error:  # the hub raises its own, its HTTP client's and the system's
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise DataError(f"Cannot fetch {name} from Hugging Face: {cause:.200}.") from error
    raise DataError(f"{name} on Hugging Face has no ONNX file, such as {_FULL_PRECISION[0]}.")
