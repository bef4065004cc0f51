import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": random.normal(size=30),
            "x": random.uniform(1, 9, size=30),
            "k": np.tile([1, 2, 10], 10),
            "g": np.repeat(["b", "a", "c"], 10),
            "b": np.tile([True, False], 15),
        }
    )
