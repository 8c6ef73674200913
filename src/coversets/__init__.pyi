from .api.chroma import chroma as chroma
from .api.compare import Comparison as Comparison
from .api.compare import compare as compare
from .api.evaluate import evaluate as evaluate
from .api.export import export as export
from .api.find import find as find
from .api.library import Library as Library
from .api.library import explain as explain
from .api.library import search as search
from .api.library import setlist as setlist
from .api.result import CoverSet as CoverSet
from .api.result import Result as Result
from .api.tune import tune as tune
from .core.errors import BusyError as BusyError
from .core.errors import ClusterError as ClusterError
from .core.errors import CoversetsError as CoversetsError
from .core.errors import DamagedLibraryError as DamagedLibraryError
from .core.errors import InputError as InputError
from .core.errors import OptionError as OptionError
from .core.errors import StorageError as StorageError
from .library.explanation import Explanation as Explanation
from .matching.qmax import qmax as qmax

__version__: str
