from .api.chroma import chroma as chroma
from .api.compare import Comparison as Comparison
from .api.compare import compare as compare
from .api.evaluate import evaluate as evaluate
from .api.export import export as export
from .api.find import find as find
from .api.result import CoverSet as CoverSet
from .api.result import Result as Result
from .api.search import Library as Library
from .api.search import search as search
from .api.tune import tune as tune
from .core.errors import InputError as InputError
from .core.errors import OptionError as OptionError
from .matching.qmax import qmax as qmax

__version__: str
