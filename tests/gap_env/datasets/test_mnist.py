import gzip
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import mnist_sample
from gap_env import InputError, load_dataset, make_setting
from gap_env.datasets.mnist import files
from gap_env.perception.sensors import MultiScale

ENV = "GAP-MNIST-v0"


@pytest.fixture
def data(tmp_path):
    return mnist_sample.write(tmp_path / "digits")


def images(dataset, count):
    return np.array([dataset.problem(index).panels[0][0] for index in range(count)])


@pytest.mark.parametrize(
    "name",
    [
        "{part}-{kind}-idx{axes}-ubyte",
        "{part}-{kind}.idx{axes}-ubyte",
        "FashionMNIST/raw/{part}-{kind}-idx{axes}-ubyte.gz",
        "{part}-{kind}-idx{axes}-ubyte/{part}-{kind}-idx{axes}-ubyte",
    ],
)
def test_files_are_read_however_they_were_unpacked(name, tmp_path):
    dataset, stored = (
        load_dataset(ENV, "centred", "test", mnist_sample.write(tmp_path, name)),
        mnist_sample.arrays("t10k"),
    )
    np.testing.assert_array_equal(images(dataset, dataset.size), stored["images"])
    assert [dataset.problem(index).label for index in range(dataset.size)] == list(stored["labels"])


def write_variant(directory, variant):
    """Write the sample in the format of EMNIST or QMNIST."""
    directory.mkdir(exist_ok=True)
    for part, name in (("train", "train"), ("t10k", "test")):
        arrays = mnist_sample.arrays(part)
        pixels, label_suffix, labels = arrays["images"], "idx1-ubyte", mnist_sample.idx(arrays["labels"])
        if variant == "qmnist":
            columns = np.full((len(pixels), 8), 300_000, ">i4")
            columns[:, 0] = arrays["labels"]
            label_suffix, labels = "idx2-int", b"\0\0\x0c" + mnist_sample.idx(columns)[3:]
        else:
            pixels = pixels.swapaxes(1, 2)
        (directory / f"{variant}-{name}-images-idx3-ubyte").write_bytes(mnist_sample.idx(pixels))
        (directory / f"{variant}-{name}-labels-{label_suffix}.gz").write_bytes(gzip.compress(labels))
    return directory


@pytest.mark.parametrize("variant", ["emnist-digits", "emnist-mnist", "qmnist"])
@pytest.mark.parametrize(("split", "part"), [("train", "train"), ("test", "t10k")])
def test_emnist_and_qmnist_are_read_upright_with_their_labels(variant, split, part, tmp_path):
    dataset = load_dataset(ENV, "centred", split, write_variant(tmp_path, variant))
    expected = mnist_sample.arrays(part)
    np.testing.assert_array_equal(images(dataset, 40), expected["images"][:40])
    assert [dataset.problem(index).label for index in range(40)] == list(expected["labels"][:40])


def test_variant_chooses_among_several_sets(tmp_path):
    with pytest.raises(
        InputError, match=r"only emnist-letters\. .* ten classes: mnist, qmnist, emnist-digits"
    ):
        load_dataset(ENV, data=write_variant(tmp_path, "emnist-letters"))
    assert load_dataset(ENV, split="test", data=write_variant(tmp_path, "emnist-digits")).size == 40
    with pytest.raises(InputError, match="--variant: emnist-digits, emnist-mnist"):
        load_dataset(ENV, data=write_variant(tmp_path, "emnist-mnist"))
    assert load_dataset(ENV, data=tmp_path, variant="emnist-mnist").settled == {"variant": "emnist-mnist"}
    with pytest.raises(InputError, match="holds no qmnist-train-images-idx3-ubyte"):
        load_dataset(ENV, data=tmp_path, variant="qmnist")
    with pytest.raises(InputError, match="not downloaded"):
        load_dataset(ENV, variant="qmnist")


def test_validation_takes_training_digits_that_training_never_shows(data):
    train, val = (load_dataset(ENV, "centred", split, data) for split in ("train", "val"))
    stored = mnist_sample.arrays("train")["images"]
    np.testing.assert_array_equal(images(val, val.size), stored[220:])
    np.testing.assert_array_equal(images(train, 440), np.tile(stored[:220], (2, 1, 1)))


@pytest.mark.parametrize(
    ("task", "side", "pieces", "regions"),
    [
        ("translated", 60, 0, (12, 24, 48)),
        ("cluttered-60", 60, 4, (12, 24, 48)),
        ("cluttered-100", 100, 8, (12, 24, 48, 96)),
    ],
)
def test_a_canvas_holds_the_whole_digit_and_its_pieces_and_has_rams_sensor(task, side, pieces, regions, data):
    setting = make_setting(ENV, task, data=data)
    canvases = images(setting.dataset, 441)
    assert canvases.shape[1:] == (side, side) and setting.sensor == MultiScale(regions, 12)
    covered = (canvases > 0).sum((1, 2))  # the sample's images have no blank pixel
    assert covered.min() >= 28**2 and covered.max() == 28**2 + pieces * 8**2
    assert canvases[:, [0, -1]].any((0, 2)).all() and not np.array_equal(canvases[0], canvases[220])


def test_damaged_and_missing_files_are_named(data):
    path = data / "t10k-images-idx3-ubyte.gz"
    for content, cause in [
        (path.read_bytes()[:-20], "Cannot read"),
        (mnist_sample.idx(np.zeros((40, 28, 28), np.uint8))[:-1], "not as long as its header"),
        (b"<html>", "no IDX file"),
        (mnist_sample.idx(np.zeros((39, 28, 28), np.uint8)), "a label each"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            load_dataset(ENV, split="test", data=data)
    path.unlink()
    with pytest.raises(InputError, match="holds no t10k-images-idx3-ubyte"):
        load_dataset(ENV, split="test", data=data)


def test_the_download_is_checked_and_cached_and_says_what_to_do_offline(data, tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=data))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("GAP_ENV_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GAP_ENV_MNIST_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    try:
        with pytest.raises(InputError, match="does not match MNIST's checksum"):
            load_dataset(ENV, split="test")
        monkeypatch.setattr(
            files, "MD5", {name: hashlib.md5((data / name).read_bytes()).hexdigest() for name in files.MD5}
        )
        assert load_dataset(ENV, split="test").size == 40
    finally:
        server.shutdown()
        server.server_close()
    np.testing.assert_array_equal(
        images(load_dataset(ENV, split="test"), 40), mnist_sample.arrays("t10k")["images"]
    )
    with pytest.raises(InputError, match=r"Cannot download .* pass their folder as data"):
        load_dataset(ENV, split="train")
