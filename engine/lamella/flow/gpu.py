"""What `cpu` computes, on a GPU. torch differentiates the plain equations."""

import torch
from torch import Tensor

from lamella.arrays import Floats
from lamella.flow.planar import REACHES, SHARES, Field


class Torch:
    SLICE = 16_384

    def __init__(self, device: str) -> None:
        self._device = device

    def carry(self, field: Field, points: Floats) -> tuple[Floats, Floats]:
        u, w, b, start = (torch.tensor(part, device=self._device) for part in (*field, points))
        with torch.enable_grad():
            images = _solve(u, w, b, start.requires_grad_())[0]
            # Points do not interact, so one backward pass gives a row of every point's Jacobian.
            rows = [torch.autograd.grad(axis.sum(), start, retain_graph=True)[0] for axis in images.T]
        return images.numpy(force=True), torch.stack(rows, dim=1).numpy(force=True)

    def loss_gradient(self, field: Field, points: Floats, kinetic: float) -> Field:
        parts = [torch.tensor(part, device=self._device, requires_grad=True) for part in field]
        u, w, b = parts
        with torch.enable_grad():
            images, activations, velocities = _solve(u, w, b, torch.tensor(points).to(u))
            gains = (u * w).sum(2) * u.new_tensor(SHARES).repeat(len(u) // 4)[:, None] * 4 / len(u)
            volume = (gains * (1 - torch.stack(activations).square()).mean(1)).sum()
            speed = torch.stack(velocities).square().sum(2).mean()
            gradients = torch.autograd.grad(
                images.square().sum(1).mean() / 2 - volume + kinetic * speed, parts
            )
        return Field(*(part.numpy(force=True) for part in gradients))


def _solve(u: Tensor, w: Tensor, b: Tensor, z: Tensor) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    """The images, and each stage's h and velocities."""
    step, start = 4 / len(u), z
    activations: list[Tensor] = []
    velocities: list[Tensor] = []
    for stage, (outward, inward, bias) in enumerate(zip(u, w.mT, b, strict=True)):
        if phase := stage % 4:
            probe = start.add(velocities[-1], alpha=step * REACHES[phase])
        else:
            probe = start = z
        activations.append(torch.addmm(bias, probe, inward).tanh())
        velocities.append(activations[-1] @ outward)
        z = z.add(velocities[-1], alpha=step * SHARES[phase])
    return z, activations, velocities
