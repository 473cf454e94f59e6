"""The first two stages of a convolutional network, as a bank of learned filters."""

from typing import Any

import numpy as np
import torch

from entrotex.networks import hardware
from entrotex.networks.network import Network, position_weights
from entrotex.networks.packing import pack


class Filters(Network):
    options = {"features_only": True, "out_indices": (0, 1)}

    def place(self, model: Any, dtype: torch.dtype) -> Any:
        model = super().place(model, dtype)
        if hardware.can_pack(self.device, dtype):
            pack(model, dtype)
        return model

    @property
    def widths(self) -> list[int]:
        return self.model.feature_info.channels()

    def __call__(self, images: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """For the frames of one picture: each stage's means and standard deviations, and then
        the correlations between the first stage's channels."""
        with self.running(images) as batch:
            statistics, centred = [], []
            for maps in self.model(batch):
                weights = position_weights(valid, maps.shape[2:], self.device).view(1, -1) / len(
                    maps
                )
                responses = maps.permute(0, 2, 3, 1).flatten(0, 2).float()
                mean = weights @ responses
                centred.append((responses - mean) * weights.T.sqrt())
                statistics += [mean[0], centred[-1].square().sum(dim=0).sqrt()]
            unit = centred[0] / (statistics[1] + 1e-3)
            rows, columns = torch.triu_indices(unit.shape[1], unit.shape[1], 1)
            return torch.cat([*statistics, (unit.T @ unit)[rows, columns]]).cpu().numpy()
