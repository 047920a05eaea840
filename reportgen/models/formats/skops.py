"""skops files, which are loaded only if every type in them is on an allow-list."""

from contextlib import nullcontext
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
        "functools.partial",
        "lightgbm.basic.Booster",
        "lightgbm.sklearn.LGBMClassifier",
        "lightgbm.sklearn.LGBMRegressor",
        "numpy.dtype",
        "scipy._lib.array_api_compat.numpy._aliases.asarray",
        "scipy.interpolate._bsplines.BSpline",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.compose._column_transformer.make_column_selector",
        "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.metrics._scorer._CurveScorer",
        "sklearn.metrics._scorer._PassthroughScorer",
        "sklearn.metrics._scorer._Scorer",
        "sklearn.model_selection._split.KFold",
        "sklearn.model_selection._split.StratifiedKFold",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.tree._tree.Tree",
        "sklearn.utils._bunch.Bunch",
        "sklearn.utils._metadata_requests.MetadataRequest",
        "sklearn.utils._metadata_requests.MethodMetadataRequest",
        "sklearn.utils.validation.check_array",
        "xgboost.core.Booster",
        "xgboost.sklearn.XGBClassifier",
        "xgboost.sklearn.XGBRegressor",
    }
)


def read(path: Path, source: ModelSource) -> Predictor:
    skops = import_extra("skops.io", "skops", f"Loading {path.name}")
    held = skops.get_untrusted_types(file=path)
    if refused := [name for name in held if name not in TRUSTED_TYPES and name not in source.trusted_types]:
        raise ModelError(
            f"{path.name} was not loaded, because it holds types that are not trusted: {', '.join(refused)}. "
            "Loading them may run code. If you know and trust each one, list it in model.trusted_types "
            "(challenger.trusted_types for a challenger)."
        )
    with importable(path.parent) if source.trusted_types else nullcontext():
        return restore(lambda: skops.load(path, trusted=held), path)
