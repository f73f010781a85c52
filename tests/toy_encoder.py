"""An embedding model that knows only which words mean the same."""

import json

import numpy as np
import pytest

MEANINGS = {
    "car": "car automobile engine motor vehicle garage",
    "bread": "bread loaf dough baking oven yeast",
    "sea": "sea ocean wave sailing boat harbour",
    "music": "music song melody guitar concert choir",
}
WORDS = ["[UNK]", *" ".join(MEANINGS.values()).split()]


def write(folder, pooling=None, size=8):
    """With its weights in a file of their own, as large models have."""
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    table = np.zeros((len(WORDS), size), np.float32)
    table[1:, : len(MEANINGS)] = np.repeat(np.eye(len(MEANINGS)), 6, axis=0)
    table[0, -1] = 0.01
    tensor = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "toy",
        [tensor("input_ids", onnx.TensorProto.INT64, [1, "tokens"])],
        [tensor("states", onnx.TensorProto.FLOAT, [1, "tokens", size])],
        [onnx.numpy_helper.from_array(table, "table")],
    )
    versions = {"opset_imports": [onnx.helper.make_opsetid("", 17)], "ir_version": 8}
    (folder / "onnx").mkdir(parents=True)
    external = {"save_as_external_data": True, "location": "model.onnx_data", "size_threshold": 0}
    onnx.save(onnx.helper.make_model(graph, **versions), folder / "onnx/model.onnx", **external)
    vocabulary = {word: code for code, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    if pooling:
        (folder / "1_Pooling").mkdir()
        (folder / "1_Pooling/config.json").write_text(json.dumps({pooling: True}))
    return folder
