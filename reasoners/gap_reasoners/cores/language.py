"""A frozen language model as a stage, fed through a learned projection as in MiniGPT-4."""

import torch
from torch import nn

from gap_env import InputError
from gap_reasoners import hub
from gap_reasoners.cores.ends import Intake, Pooling
from gap_reasoners.interfaces import Features, Related, Stage


class Language(Stage):
    """Each item is a token, and the cue takes the prompt's place."""

    def __init__(self, name: str, given: tuple[int, int], width: int, revision: str | None = None) -> None:
        super().__init__()
        model = hub.transformer(name, revision)
        if model.config.is_encoder_decoder or model.main_input_name != "input_ids":
            raise InputError(f"{name} is not a language model with a single stack, such as GPT-2 or BERT.")
        self._frozen = (model,)  # in a tuple, it is neither trained nor stored
        words = model.get_input_embeddings().weight
        self.width, self._scale = width, float(words.std())
        self.intake, self.project = Intake(given, width), nn.Linear(width, words.shape[1])
        self.read = nn.Linear(model.config.hidden_size, width)
        self.pooling = Pooling(width)
        # A few of a language model's outputs are huge and nearly constant, and would drown the others.
        usual = model(
            inputs_embeds=torch.randn(16, 4, words.shape[1]).to(words) * self._scale
        ).last_hidden_state
        self.mean, self.std = nn.Buffer(usual.mean((0, 1))), nn.Buffer(usual.std((0, 1)))

    def forward(self, features: Features) -> Related:
        tokens, mask = self.project(self.intake(features)[0]) * self._scale, features.mask.long()
        model = self._frozen[0].to(tokens.device)
        outputs = model(
            inputs_embeds=tokens, attention_mask=mask, position_ids=(mask.cumsum(1) - 1).clamp(min=0)
        )
        related: Related = self.pooling(
            self.read((outputs.last_hidden_state - self.mean) / self.std), features.mask
        )
        return related
