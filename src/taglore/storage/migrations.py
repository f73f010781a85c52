"""The states of older model files, converted to the current format.

A step names the keys and ids of its two formats literally, so that no later change alters it.
"""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.errors import ModelFileError

State = dict[str, Any]

# Format 1 stored the names that `report` shows. The audit's are in the order of its array's rows.
_SIGNAL_IDS = {
    "similar": {
        "topics": "topic_overlap",
        "tags": "tag_cosine",
        "latent tags": "lsa",
        "taggers": "shared_taggers",
        "interactions": "shared_likes",
        "words": "word_cosine",
        "renown": "popularity_match",
    },
    "search": {
        "tags": "tag_likelihood",
        "topics": "topic_likelihood",
        "popularity": "relevant_popularity",
        "taste": "topic_preference",
        "like minds": "user_affinity",
    },
    "recommend": {
        "regression": "ease",
        "topics": "plsa",
        "tags": "tag_profile",
        "like minds": "user_knn",
        "popularity": "linked_popularity",
    },
    "best": {"PFSM": "pfsm_quality", "fans": "fan_votes"},
    "audit": {
        "its users": "user_lift",
        "its text": "text_lift",
        "its other tags": "tag_lift",
        "uses": "use_count",
        "PFSM": "pfsm_credit",
        "labeled LDA": "word_credit",
    },
    "suggest": {
        "classifiers": "linear_svm",
        "labeled LDA": "labeled_lda",
        "similar texts": "text_knn",
        "key words": "keyword_knn",
        "name": "tag_name",
        "item's tags": "item_tags",
        "similar items": "item_knn",
        "topics": "topic_tags",
        "user's tags": "user_tags",
        "user's similar posts": "user_posts",
    },
}
_VARIANT_IDS = {
    "search for a user": "user",
    "recommend for a newcomer": "newcomer",
    "suggest from text": "text",
    "suggest from text for a user": "text_user",
    "suggest for an item": "item",
    "suggest for a user and item": "item_user",
}


def migrated(state: State) -> State:
    for step in _STEPS[state["format_version"] - 1 :]:
        state = step(state)
    return state


def _from_1_to_2(old: State) -> State:
    old, signals, tasks = _with_matrices(old), dict[str, State](), dict[str, State]()
    for name, job in old["jobs"].items():
        ids = _SIGNAL_IDS.get(name, {})
        blends = {_VARIANT_IDS.get(v, "default"): _blend(b, ids) for v, b in job["blends"].items()}
        used = [one for one in ids.values() if any(one in b["weights"] for b in blends.values())]
        learned = _signal_states(name, job, used)
        signals |= {one: learned.get(one, {}) for one in used}
        tasks[name] = {"blends": blends}
        if name == "suggest":
            tasks[name] |= {"own_first": job["own_first"], "leniency": 0}
    if "audit" in tasks and (old.get("history") or {}).get("jobs") is None:  # it has every job
        tasks["tidy"] = {"blends": {}}
    old["data"].update(spellings=None, descriptions=None, read_options={})  # which were not kept
    old["data"].update(attributes=pl.DataFrame(schema={"item": pl.String}), journals={})
    verdicts = dict.fromkeys(("kind", "tag", "other", "item", "verdict"), str) | {"was_added": bool}
    old["data"].update(verdicts=pl.DataFrame(schema=verdicts), sources=[], marginals=None)
    if old.get("history"):
        old["history"]["config"] = {}
    for model in old["models"].values():  # priors were symmetric, and these parts were not kept
        model["classes"] = None
        if "posterior" in model:
            model["posterior"].update(
                tag_scales=None, words=None, tag_counts=None, user_topics=None
            )
        if "credits" in model and "tag_words" not in model:
            model["parameters"] = {}
        if "tag_words" in model:
            model["tag_words"].update(tag_scales=None, word_scales=None, inference="em")
    kept = {"data": old["data"], "models": old["models"], "history": old.get("history")}
    return kept | {"signals": signals, "tasks": tasks}


def _blend(old: State, ids: dict[str, str]) -> State:
    return {
        "weights": {ids[name]: weight for name, weight in old["weights"].items()},
        "scores": {ids.get(name, name): score for name, score in old["held_out"].items()},
        "metric": old["metric"],
        "threshold": old["cutoff"],
        "transformed": {},
        "verdict": None,
    }


def _signal_states(name: str, job: State, used: list[str]) -> dict[str, State]:
    if name == "similar":
        return {"lsa": {"axes": job["latent_axes"]}, "word_cosine": job["words"]}
    if name == "recommend":
        return {"ease": job["tuning"] | {"axes": None}}
    if name == "audit":
        return {one: {"lifts": row} for one, row in zip(used, job["signals"], strict=True)}
    if name == "suggest" and (texts := job["texts"]):
        return {
            "keyword_knn": {"keyness": texts["keyness"]},
            "linear_svm": {"weights": texts["classifiers"]},
        }
    return {}


def _with_matrices(value: Any) -> Any:
    """Format 1 stored a sparse matrix as a dict with its rows' lengths. Dicts change in place."""
    if not isinstance(value, dict):
        return value
    if "row_lengths" in value:
        starts = np.concatenate([[0], np.cumsum(value["row_lengths"], dtype=np.int64)])
        index = np.int32 if starts[-1] < 2**31 else np.int64
        arrays = value["values"], value["columns"].astype(index), starts.astype(index)
        try:
            matrix: csr_array = csr_array(arrays, shape=(len(starts) - 1, value["n_columns"]))
            matrix.check_format()  # since SciPy's products check nothing
        except ValueError as error:
            raise ModelFileError(f"A matrix in the model file is damaged: {error}.") from error
        return matrix
    value.update({key: _with_matrices(child) for key, child in value.items()})
    return value


_STEPS = [_from_1_to_2]
