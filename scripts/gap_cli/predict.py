"""`gap-env predict`."""

import json
from dataclasses import dataclass

import gap_reasoners
from gap_env.errors import printable


@dataclass(frozen=True, kw_only=True)
class Predict(gap_reasoners.PredictionConfig):
    """Answer for new images, which are converted to the run's channels, polarity and size."""

    POSITIONAL = ("run", "images")
    json: bool = False
    """Print one JSON object, and nothing else."""

    def __call__(self) -> None:
        """Print each image's answer and its probability, as text or JSON."""
        predictions = gap_reasoners.predict(
            **{name: value for name, value in vars(self).items() if name != "json"}
        )
        if self.json:
            rows = [
                {key: value for key, value in vars(each).items() if value is not None} for each in predictions
            ]
            print(json.dumps({"predictions": rows}))
            return
        for each in predictions:
            print(printable(f"{each.file}: {each.answer} ({each.probability:.1%})"))
        if self.out:
            print(f"Saved the scanpaths to {self.out}.")
