"""Tell what each subspace is: an excerpt of the data, measures of it, and likely artefacts."""

from ._artefacts import Suggestion, suggestions
from ._excerpt import Excerpt
from ._summary import summarise

__all__ = ["Excerpt", "Suggestion", "suggestions", "summarise"]
