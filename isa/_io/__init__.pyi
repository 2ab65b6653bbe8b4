from ._atomic import atomic_path as atomic_path
from ._atomic import writing as writing
from ._read import read as read
from ._recording import Recording as Recording
