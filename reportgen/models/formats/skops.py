"""skops files, which are loaded only if every type in them is on an allow-list."""

from pathlib import Path

from reportgen.config.model import ModelSource
from reportgen.errors import ModelError
from reportgen.extras import import_extra
from reportgen.models.formats.pickles import restore
from reportgen.models.predictor import Predictor
from reportgen.models.user_code import importable

# The parts of ordinary fitted models that skops does not trust by itself. None of them runs code from the
# file. skops leaves out trees because it does not check their nodes, so a damaged one can crash a prediction.
TRUSTED_TYPES = frozenset(
    {
        "collections.OrderedDict",
        "numpy.dtype",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.tree._tree.Tree",
    }
)


def read(path: Path, source: ModelSource) -> Predictor:
    skops = import_extra("skops.io", "skops", f"Loading {path.name}")
    held = skops.get_untrusted_types(file=path)
    if refused := [name for name in held if name not in TRUSTED_TYPES and name not in source.trusted_types]:
        raise ModelError(
            f"{path.name} was not loaded, because it holds types that are not trusted: {', '.join(refused)}. "
            "Loading them may run code. If you know and trust each one, list it in model.trusted_types."
        )
    with importable(path.parent):
        return restore(lambda: skops.load(path, trusted=held), path)
