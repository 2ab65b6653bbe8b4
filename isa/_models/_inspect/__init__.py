"""Tell what each subspace is: an excerpt of the data, measures of it, and likely artefacts."""

from ._advice import Suggestion, advised, hum_left, suggestions
from ._excerpt import Excerpt
from ._summary import summarise

__all__ = ["Excerpt", "Suggestion", "advised", "hum_left", "suggestions", "summarise"]
