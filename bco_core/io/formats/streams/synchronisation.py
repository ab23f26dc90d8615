"""Put a bag's streams on one clock.

A header's stamp says when a value was measured, and is free of transport jitter. But many commands
have no header, some publishers leave it zero, and a simulator or another computer has its own
clock. The time at which the recorder received a message is always there.
"""

from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats

MIN_ADVANCING_FRACTION = 0.9  # Of a stream's stamps, for them to be a clock.
# In seconds. Stamps that precede their receive times by such a latency are on the recorder's clock.
MIN_LATENCY = -0.001
MAX_LATENCY = 0.1
MAX_CLOCK_DIFFERENCE = 0.25  # In seconds, between two streams whose stamps are on one clock.
TIME_DECIMAL_COUNT = 9


class MessageTimes(NamedTuple):
    """Both have shape `(message_count,)`, in seconds. A stamp is NaN if it is absent or zero."""

    receive_times: Floats
    stamps: Floats

    @property
    def has_usable_stamps(self) -> bool:
        """Whether nearly all stamps advance, and none jumps back as after a simulator's reset."""
        intervals = np.diff(self.stamps)
        if not len(intervals):
            return bool(np.isfinite(self.stamps).all())
        is_advancing = (intervals > 0).mean() >= MIN_ADVANCING_FRACTION
        return bool(is_advancing and not (intervals < -MAX_CLOCK_DIFFERENCE).any())


class Clock(NamedTuple):
    """The clock of the rows: at `receive_times`, the recorder's is ahead of it by `offsets`."""

    receive_times: Floats
    offsets: Floats

    @classmethod
    def from_reference(cls, reference: MessageTimes) -> Clock:
        """Return the clock of the stamps of `reference`, or the recorder's if they are unusable."""
        if reference.has_usable_stamps:
            offsets = reference.receive_times - reference.stamps
            is_stamped = np.isfinite(offsets)
            if not MIN_LATENCY <= np.median(offsets[is_stamped]) <= MAX_LATENCY:
                return cls(reference.receive_times[is_stamped], offsets[is_stamped])
        return cls(np.zeros(1), np.zeros(1))

    def convert_receive_times(self, receive_times: Floats) -> Floats:
        """Return `receive_times` on this clock. Their order among the reference's is preserved."""
        offsets = np.interp(receive_times, self.receive_times, self.offsets)
        return receive_times - offsets

    def count_from_start(self, times: Floats) -> Floats:
        """Return `times` on this clock as seconds since the recording started."""
        shifted_times: Floats = times + self.offsets[0]
        return shifted_times.round(TIME_DECIMAL_COUNT)

    def select_times(self, messages: MessageTimes) -> Floats:
        """Return the stamps if they are on this clock, or else the converted receive times."""
        times = self.convert_receive_times(messages.receive_times)
        if not messages.has_usable_stamps:
            return times
        latency = np.nanmedian(times - messages.stamps)
        if abs(latency) > MAX_CLOCK_DIFFERENCE:
            return times
        return np.where(np.isnan(messages.stamps), times - latency, messages.stamps)
