"""TFRecord files of `tf.train.Example`, read without TensorFlow."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.empty_pb2 import Empty  # type: ignore[import-untyped]
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from google.protobuf.unknown_fields import UnknownFieldSet  # type: ignore[import-untyped]
from tensorboard.compat.tensorflow_stub import errors, pywrap_tensorflow  # type: ignore[import-untyped]

from gap_env.errors import InputError

_BYTES_LIST, _INT64_LIST = 1, 3
_LABELS = {0: 0, 1: 1, b"\x00": 0, b"\x01": 1}  # a list of integers may be plain or packed


def read_examples(path: Path) -> Iterator[tuple[int, bytes]]:
    """The label and the encoded image of each record."""
    for number, record in enumerate(_records(path)):
        try:
            features = {_field(entry, 1): _field(entry, 2) for entry in _fields(_field(record, 1), 1)}
            label = _LABELS[_field(_field(features[b"label"], _INT64_LIST), 1)]
            image = _field(_field(features[b"image_raw"], _BYTES_LIST), 1)
        except (DecodeError, LookupError, TypeError) as error:
            raise InputError(
                f"Record {number} of {path} is not an example with image_raw and a label of 0 or 1."
            ) from error
        yield label, image


def _records(path: Path) -> Iterator[bytes]:
    try:
        reader = pywrap_tensorflow.PyRecordReader_New(str(path))
        while True:
            reader.GetNext()
            yield reader.record()
    except errors.OutOfRangeError:
        return
    except errors.DataLossError as error:
        raise InputError(f"Cannot read {path}: it is damaged, compressed or not a TFRecord file.") from error
    except (errors.OpError, OSError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _fields(message: bytes, number: int) -> list[Any]:
    """TensorBoard lacks the schema of an example, so fields are found by number."""
    return [
        field.data for field in UnknownFieldSet(Empty.FromString(message)) if field.field_number == number
    ]


def _field(message: bytes, number: int) -> Any:
    return _fields(message, number)[0]
