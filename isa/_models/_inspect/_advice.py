"""From the findings on components to what to remove or keep, by whole subspaces."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..._core._names import Parts
from .._hum import line_heights, split_hum
from ._artefacts import MAINS, Finding, findings, follows
from ._excerpt import Excerpt

_SAME_PULSE = 0.1  # two estimates of one heart's rate differ by less than this share


@dataclass(frozen=True)
class Suggestion:
    """A subspace that looks like an artefact."""

    subspace: int
    kind: str
    evidence: str
    parts: list[int | str]  # for `ISA.remove`: the subspace, a hum such as "60Hz", or nothing
    keep: list[int] = field(default_factory=list)  # for `ISA.project`, if it may be the signal


def suggestions(excerpt: Excerpt) -> list[Suggestion]:
    """Name each subspace in which some component passes a test."""
    found, labels = findings(excerpt), excerpt.model.labels_
    suggested = {n: _suggestion(excerpt, n, found) for n in sorted({int(labels[i]) for i in found})}
    pulses = {int(labels[i]): f.rate for i, (kind, f) in found.items() if kind == "heartbeat"}
    suggested |= _hearts(excerpt, suggested, pulses)
    for mains in _measurable(excerpt, MAINS):
        suggested |= _hum_elsewhere(excerpt, suggested, mains)
    return [suggested[number] for number in sorted(suggested)]


def advised(suggested: list[Suggestion]) -> tuple[list[int | str], list[list[int]]]:
    """All that is to be removed, and each rhythm that may be the signal."""
    parts = dict.fromkeys(part for suggestion in suggested for part in suggestion.parts)
    rhythms = dict.fromkeys(tuple(suggestion.keep) for suggestion in suggested if suggestion.keep)
    return sorted(parts, key=lambda part: isinstance(part, str)), list(map(list, rhythms))


def hum_left(excerpt: Excerpt, parts: Parts) -> list[str]:
    """Say what a removal leaves of each line that stands out before it, or that it names."""
    named, sentences = [mains for mains, _ in split_hum(parts, excerpt.rate)[1]], []
    for mains in _measurable(excerpt, (*MAINS, *named)):
        before, notable = _median_height(excerpt, [], mains)
        if before > notable or mains in named:
            after = _median_height(excerpt, parts, mains)[0]
            sentences.append(
                f"In the median channel the line at {mains:g} Hz stood {before:z.0f} dB above its "
                f"floor, and now stands at {after:z.0f} dB."
                + f" Remove {mains:g}Hz too."
                * bool(after > notable and mains not in named)
            )
    return sentences


def _suggestion(
    excerpt: Excerpt, subspace: int, found: dict[int, tuple[str, Finding]]
) -> Suggestion:
    """The basis inside a subspace is arbitrary, so it goes whole, if it is mostly artefact."""
    model = excerpt.model
    members = np.flatnonzero(model.labels_ == subspace).tolist()
    passed = [i for i in members if i in found]
    first = {found[i][0]: i for i in reversed(passed)}
    names = [f"{name}: " * (len(members) > 1) for name in model.component_names_]
    evidence = "; ".join(names[i] + found[i][1].text for i in first.values())
    pure = [i for i in passed if found[i][1].mostly]
    spoilt = [i for i in members if i in pure or any(follows(excerpt, i, j) for j in pure)]
    shares = model._variance_shares.sum(axis=0)
    parts: list[int | str] = [subspace]
    is_hum = set(first) == {"mains hum"}  # whose own band can go instead, at no loss
    if spoilt != members and (is_hum or shares[spoilt].sum() <= shares[members].sum() / 2):
        lines = {found[i][1].rate for i in passed if found[i][0] == "mains hum"}
        parts = [_hum_name(excerpt, mains) for mains in _measurable(excerpt, tuple(lines))]
    return Suggestion(subspace, " and ".join(first), evidence, parts)


def _hearts(
    excerpt: Excerpt, suggested: dict[int, Suggestion], pulses: dict[int, float]
) -> dict[int, Suggestion]:
    """A second heart is taken for the signal, and so is a lone one that rules the recording."""
    shares = np.bincount(excerpt.model.labels_, excerpt.model._variance_shares.mean(axis=0))
    hearts: list[list[int]] = []
    for number in sorted(pulses, key=lambda number: -shares[number]):
        for heart in hearts:  # A subspace that is known only by an ECG channel has no pulse.
            pair = pulses[heart[0]], pulses[number]
            if not all(pair) or np.ptp(pair) < _SAME_PULSE * pair[0]:
                heart.append(number)
                break
        else:
            hearts.append([number])
    spared = hearts if len(hearts) == 1 and shares[hearts[0]].sum() > 1 / 2 else hearts[1:]
    changed = {}
    for heart in hearts:
        for n in heart:
            parts = [part for part in suggested[n].parts if part != n or heart not in spared]
            changed[n] = replace(suggested[n], parts=parts, keep=sorted(heart))
    return changed


def _hum_elsewhere(
    excerpt: Excerpt, suggested: dict[int, Suggestion], mains: float
) -> dict[int, Suggestion]:
    """If the advice so far leaves a line, add that to the subspace in which it is clearest."""
    assert excerpt.rate
    parts, name = advised(list(suggested.values()))[0], _hum_name(excerpt, mains)
    if name in parts:
        return {}
    height, notable = _median_height(excerpt, parts, mains)
    if height <= notable:
        return {}
    heights = line_heights(excerpt.segments(excerpt.sources), mains, excerpt.rate)[0]
    number = int(excerpt.model.labels_[heights.argmax()])
    text = f"a line at {mains} Hz, {heights.max():.0f} dB above its floor, which others share"
    own = suggested.get(number, Suggestion(number, "mains hum", text, []))
    if "mains hum" not in own.kind:
        own = replace(own, kind=f"{own.kind} and mains hum", evidence=f"{own.evidence}; {text}")
    return {number: replace(own, parts=[*own.parts, name])}


def _median_height(excerpt: Excerpt, without: Parts, mains: float) -> tuple[float, float]:
    assert excerpt.rate
    left = excerpt.samples - excerpt.part(without)
    heights, notable = line_heights(excerpt.segments(left), mains, excerpt.rate)
    return float(np.median(heights)), notable


def _measurable(excerpt: Excerpt, lines: tuple[float, ...]) -> list[float]:
    """Those that the rate can show, if the runs last the half second that tells them apart."""
    half = (excerpt.rate or 0) / 2
    is_long = excerpt.segments(excerpt.samples[:, :0]).usual_length >= half
    return [mains for mains in dict.fromkeys(lines) if mains < half and is_long]


def _hum_name(excerpt: Excerpt, mains: float) -> str:
    """Only MNE's objects are sure to bring their rate to `remove`."""
    return f"{mains:g}Hz" + f"@{excerpt.rate:.10g}" * (excerpt.info is None)
