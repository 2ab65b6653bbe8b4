from ._atomic import atomic_path as atomic_path
from ._atomic import staged_folder as staged_folder
from ._read import read as read
from ._recording import Recording as Recording
