"""Reads handwritten digits with a scikit-learn pipeline that runs on a device.

    pip install ".[examples]"
    python examples/sklearn_digits.py

PORTABLE_TENSOR_DEVICE chooses the device.
"""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # before SciPy is imported

import sklearn
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import portable_tensor as pt


def accuracy(images: object, labels: object) -> float:
    """The same code for NumPy's arrays and for tensors."""
    seen, unseen, seen_labels, unseen_labels = train_test_split(images, labels, random_state=0)
    model = make_pipeline(MinMaxScaler(), PCA(30), LogisticRegression())
    return model.fit(seen, seen_labels).score(unseen, unseen_labels)


def main() -> None:
    images, labels = load_digits(return_X_y=True)
    images = images.astype("float32")
    with sklearn.config_context(array_api_dispatch=True):
        on_device = accuracy(pt.asarray(images), pt.asarray(labels))
    print(f"{pt.device().name}: accuracy {on_device:.3f}")
    print(f"NumPy: accuracy {accuracy(images, labels):.3f}")


if __name__ == "__main__":
    main()
