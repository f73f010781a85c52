import pickle

import numpy as np
import pytest

from taglore.runtime.serialization import serialize


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
@pytest.mark.parametrize("shape", [(4099,), (70, 64)])
def test_counts_arrive_whole_in_far_fewer_bytes(dtype, shape):
    values = [0] * 50 + [1, 2, 254, 255, 256, np.iinfo(dtype).max]
    counts = np.random.default_rng(0).choice(values, shape).astype(dtype)
    counts.flat[-1] = 300
    payload = serialize([counts, counts.T])
    first, second = pickle.loads(payload)
    np.testing.assert_array_equal(first, counts, strict=True)
    np.testing.assert_array_equal(second, counts.T, strict=True)
    assert first.flags.writeable
    assert len(payload) < counts.nbytes / 2
