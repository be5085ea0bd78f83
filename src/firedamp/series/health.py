"""How far the sensors behind a forecast can be trusted at each step."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from firedamp.series.channel import Channel
from firedamp.series.familiar import Familiar
from firedamp.series.features import Features
from firedamp.series.filling import since
from firedamp.stored import Flags, Floats, Ints


@dataclass(frozen=True)
class Health:
    doubt: Floats
    """What each bound moves out by, in the target's unit."""
    degraded: Flags
    outside: Flags
    blind: Flags
    """The target is dead or, for a virtual sensor, most of what stands in for it."""
    may_not_fall: Flags
    """Neither a filled value of the target nor an unfamiliar one is ground for expecting a fall."""
    sunk: dict[str, Flags]
    """Where each side sensor reads unfamiliarly low. It may be failing."""
    faults: dict[str, Flags]
    """Sentences, and where each holds."""

    @classmethod
    def of(
        cls,
        channels: Mapping[str, Channel],
        rows: Ints,
        features: Features,
        familiar: Mapping[str, Familiar],
        reach: Mapping[str, float],
    ) -> Self:
        doubt, lost = np.zeros((2, len(rows)))
        degraded, outside, blind, may_not_fall = np.zeros((4, len(rows)), dtype=bool)
        sunk: dict[str, Flags] = {}
        faults: dict[str, Flags] = {}
        for name, usual in familiar.items():
            channel = channels[name]
            now, guessed = channel.signal[rows], (~channel.real | channel.cut_off)[rows]
            distance = usual.distance(now)
            if name == features.target:
                blind = np.isnan(now) | usual.is_false(now)
                may_not_fall = guessed | (now > usual.most)
                guessed |= since(np.isnan(channel.signal))[rows] <= features.windows[0]
                doubt += np.where(now < usual.faint, usual.most, distance * reach[name])
            else:
                sunk[name] = (distance > 0) & (now < usual.most)
                gone = np.isnan(now) | (sunk[name] & (distance >= 1))
                lost += gone * reach[name]
                doubt += ~gone * np.minimum(distance, 1) * reach[name]
            degraded |= guessed
            outside |= distance > 0
            frozen, off_scale = channel.frozen[rows], channel.off_scale[rows]
            faults |= {
                f"{name} is frozen.": frozen,
                f"{name} gives an alarm but no number.": off_scale,
                f"{name} lacks recent readings.": guessed & ~frozen & ~off_scale,
                f"{name} is outside the training data.": distance > 0,
            }
        if not features.steps:
            blind = lost > 0.5 * sum(reach.values())
        return cls(doubt + lost, degraded, outside, blind, may_not_fall, sunk, faults)
