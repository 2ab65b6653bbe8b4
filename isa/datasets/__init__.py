"""Simulated mixtures with a known answer."""

from ._eeg import eeg
from ._mixtures import Mixture, letters, mix, modular_sums, pinwheels, wireframes
from ._room import Room, room

__all__ = [
    "Mixture",
    "Room",
    "eeg",
    "letters",
    "mix",
    "modular_sums",
    "pinwheels",
    "room",
    "wireframes",
]
