"""Classical Runge-Kutta steps of the planar field, with their gradient written out.

Autograd would record a few hundred tiny operations a batch, and spend most of its time on the records.

The field is in the form that torch evaluates fastest. With h = sigmoid(W [z; 1]) - 1/2, which is half a tanh,

    dz/dt = U h,    d(log volume)/dt = g . (1/4 - h^2)
"""

from typing import Any

import torch
from torch import Tensor

SHARES = (1 / 6, 1 / 3, 1 / 3, 1 / 6)
"""The weight of each stage's velocity in a step."""
REACHES = (1 / 2, 1 / 2, 1)
"""How far each stage's velocity carries the next stage's probe."""


class RungeKutta(torch.autograd.Function):
    """Takes points as columns, and W, U and g for each stage. Gives images, log volumes and velocities."""

    @staticmethod
    def forward(
        context: Any, z: Tensor, inward: Tensor, outward: Tensor, gains: Tensor
    ) -> tuple[Tensor, ...]:
        (stages, m, units), count = outward.shape, z.shape[1]
        dt = 4 / stages
        probes = z.new_ones(stages, m + 1, count)
        halves, velocities = z.new_empty(stages, units, count), z.new_empty(stages, m, count)
        z = z.clone(memory_format=torch.contiguous_format)
        start, velocity = z.clone(), z
        rows = zip(probes, probes[:, :m], inward, outward, halves, velocities, strict=True)
        for stage, (probe, position, w, u, h, v) in enumerate(rows):
            phase = stage % 4
            if phase == 0:
                position.copy_(start.copy_(z))
            else:
                torch.add(start, velocity, alpha=dt * REACHES[phase - 1], out=position)
            torch.mm(w, probe, out=h).sigmoid_().sub_(0.5)
            velocity = torch.mm(u, h, out=v)
            z.add_(velocity, alpha=dt * SHARES[phase])
        slopes = torch.addcmul(z.new_tensor(0.25), halves, halves, value=-1)
        shares = z.new_tensor(SHARES * (stages // 4))[:, None] * dt
        context.save_for_backward(inward, outward, gains * shares, shares, probes, halves, slopes)
        return z, (gains * shares).flatten() @ slopes.flatten(0, 1), velocities

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        """The stages in reverse. `d_x` is the loss's derivative by x; a is the sigmoid's argument."""
        inward, outward, weighted, shares, probes, halves, slopes = context.saved_tensors
        d_z, d_volume, d_velocities = (
            part.clone(memory_format=torch.contiguous_format) for part in gradients
        )
        stages, m, _ = outward.shape
        dt = 4 / stages
        d_arguments = (halves * d_volume).mul_(-2 * weighted[..., None])
        d_end, d_probe = d_z.clone(), d_z.clone()
        rows = zip(inward[..., :m].mT, outward.mT, slopes, d_arguments, d_velocities, strict=True)
        for stage, (w, u, slope, d_a, d_v) in reversed(list(enumerate(rows))):
            phase = stage % 4
            if phase == 3:
                d_end.copy_(d_z)
            else:
                d_v.add_(d_probe, alpha=dt * REACHES[phase])
            d_v.add_(d_end, alpha=dt * SHARES[phase])
            d_z.add_(torch.mm(w, d_a.addmm_(u, d_v).mul_(slope), out=d_probe))
        return d_z, d_arguments @ probes.mT, d_velocities @ halves.mT, (slopes @ d_volume) * shares
