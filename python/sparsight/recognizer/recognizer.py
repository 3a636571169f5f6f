"""A scikit-learn classifier that takes images."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    clone,
)
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from sparsight._paths import PathLike
from sparsight.classifiers.base import ResidualClassifier
from sparsight.datasets.boxes import Scene
from sparsight.features._images import ImagesLike
from sparsight.io.bands import Bands, check_bands
from sparsight.model.explanation import Explanation, take_apart
from sparsight.model.files import interpreting, read_model, write_model
from sparsight.model.fitted import FittedRecipe
from sparsight.model.ground import given_ground
from sparsight.model.model import Model
from sparsight.model.planning import Choice, set_threads
from sparsight.model.store import FeatureStore
from sparsight.model.suggesting import suggest
from sparsight.recipes.registry import AUTO
from sparsight.recognizer import inputs
from sparsight.recognizer.answers import Assessment, check_rate, unlike_classes, with_unknown
from sparsight.recognizer.attributes import FittedAttributes
from sparsight.recognizer.fitting import build_stages, choose_again, fit_model
from sparsight.recognizer.queries import Look, PixelSize, Queries, checked_ground, on_model_ground
from sparsight.recognizer.reading import side_for
from sparsight.scenes.detections import Detections
from sparsight.scenes.detector import THRESHOLD, TILE, Detector
from sparsight.scenes.training import cut_targets, with_clutter

Samples = ImagesLike | FeatureStore


class Recognizer(
    FittedAttributes,
    ClassNamePrefixFeaturesOutMixin,
    ClassifierMixin,
    TransformerMixin,
    BaseEstimator,
):
    """Recognise images from labelled examples.

    Images are an array (n, h, w) or (n, h, w, bands), or a sequence of arrays or files whose sizes
    may differ. NaN is no-data. Queries are brought to grey or colour, as the training images were.
    Feature vectors (n, d) may stand in for images, with "auto" or a pipeline that takes them.

    Parameters
    ----------
    recipe : str or Pipeline
        "auto", a name from `sparsight.recognizer.RECIPES`, or a pipeline, which is cloned.
    false_reject : float, optional
        Answer `unknown` for images so unfamiliar that this share of known ones would be too.
    unknown
        That answer.
    deep : bool, optional
        For "auto". By default a pretrained network is used if torch is installed and it helps.
        False keeps it out, and True uses it or raises an error.
    pixel_size : float or (down, across), optional
        Of the training images, in metres. By default it comes from the headers of Phoenix, GeoTIFF
        and SICD files. The methods that take more images have the same option, and resample them.
    look : {"up", "down", "left", "right"} or float, optional
        Likewise, the way that radar shadows fall, in degrees clockwise from up.
    bands : int, sequence of int, "iq" or "all", optional
        Which bands of the training images and the queries to use, counted from 1. "iq" takes the
        magnitudes of pairs of I and Q. By default that is done where the training images' values
        show such pairs, and "all" prevents it.
    dimensions : int or float, optional
        For recipes with a projection: how many components to keep, or for PCA a share of variance.
    backbone, block, weights : optional
        For recipes with deep features, as in `sparsight.features.DeepFeatures`.
    options : dict, optional
        Any other options of a named recipe, such as ``{"penalty": 0.2}``.
    n_threads : int, optional
        For decoding, and for every step that has the option.

    Attributes
    ----------
    model_ : Model
        All that was learnt, as one value that is replaced whole. The others are views of it.
    classes_ : ndarray of shape (n_classes,)
    pipeline_ : Pipeline
        The fitted steps.
    choice_ : str
        The recipe in words; for "auto", what it chose and how that did on held-out images.
    expected_accuracy_ : float or None
        The share of held-out training images that get their label, if any can be held out.
    pixel_size_, look_ : float or None
        What other images are brought to.
    labels_, ids_, paths_
        Of the training images. An id stays with its image whatever is added or removed. A path is
        None for an image that came as an array, and in a loaded model starts at the data's root.
    n_bands_ : int
        How many bands are used.
    colour_ : bool
        Whether those are three.
    sample_shape_ : tuple of int
        (d,) for feature vectors, (h, w) for training images of one size, and otherwise empty.
        For a model of bands, or one that picks them, it is the usual (h, w, bands).
    n_features_in_, feature_names_in_
        For feature vectors, as in scikit-learn.
    """

    def __init__(
        self,
        recipe: str | Pipeline = AUTO,
        *,
        false_reject: float | None = None,
        unknown: Any = "unknown",
        deep: bool | None = None,
        pixel_size: PixelSize = None,
        look: Look = None,
        bands: Bands = None,
        dimensions: float | None = None,
        backbone: str | None = None,
        block: int | None = None,
        weights: PathLike | None = None,
        options: Mapping[str, Any] | None = None,
        n_threads: int | None = None,
    ):
        self.recipe = recipe
        self.false_reject = false_reject
        self.unknown = unknown
        self.deep = deep
        self.pixel_size = pixel_size
        self.look = look
        self.bands = bands
        self.dimensions = dimensions
        self.backbone = backbone
        self.block = block
        self.weights = weights
        self.options = options
        self.n_threads = n_threads

    def fit(
        self,
        X: Samples,
        y: ArrayLike,
        unlabelled: ImagesLike | None = None,
        *,
        paths: Sequence[Any] | None = None,
        groups: Iterable[Any] | None = None,
        background: ImagesLike | None = None,
        root: PathLike | None = None,
    ) -> Self:
        """Learn from images and labels.

        Parameters
        ----------
        unlabelled : images, optional
            More images like the training ones, of any classes. Up to 1,000 of them teach which
            differences do not matter.
        paths : sequence, optional
            Names images that come as arrays, for `explain`.
        groups : sequence, optional
            A value for each image, shared by those that are not independent, such as the frames of
            one film. They are held out together in calibration, as copies always are.
        background : images, optional
            Examples of "none of these", beside the simulated ones that every model has.
        root : path, optional
            The folder from which paths are saved. By default, the nearest that holds them all.
        """
        check_rate(self.false_reject)
        parameters = self.get_params(deep=False)
        stages, labels = build_stages(parameters), inputs.read_labels(y)
        store = X if isinstance(X, FeatureStore) else None
        sources = _listed(X) if store is None else store.images
        given = given_ground(self.pixel_size, self.look)
        side = side_for(parameters, stages, sources)
        form, images, is_changed = inputs.read_training(
            sources, paths, given, self.bands, side, self.n_threads
        )
        examples = inputs.gather(sources, images, labels, paths, groups, root)
        if unlabelled is not None:
            others = inputs.read_unlabelled(_listed(unlabelled), form, given, self.n_threads)
            examples = replace(examples, unlabelled=others)
        model = fit_model(parameters, stages, form, examples, None if is_changed else store)
        return self._adopt(model if background is None else self._with(model, background))

    def fit_scenes(self, scenes: Sequence[Scene], *, root: PathLike | None = None) -> Self:
        """Learn the boxed targets of scenes, and the rest of each scene as background.

        `scenes` come from `sparsight.datasets.load_boxes`, or are made as `Scene`.
        """
        chips, given = cut_targets(scenes), given_ground(self.pixel_size, self.look)
        paths = [scenes[position].source for position in chips.scenes]
        model = clone(self).fit(chips.images, chips.labels, paths=paths, root=root).model_
        return self._adopt(with_clutter(model, scenes, given, self.n_threads))

    def add(
        self,
        X: ImagesLike,
        y: ArrayLike,
        *,
        paths: Sequence[Any] | None = None,
        groups: Iterable[Any] | None = None,
        root: PathLike | None = None,
        pixel_size: PixelSize = None,
        look: Look = None,
    ) -> Self:
        """Learn more images, of known classes or new ones. The options are those of `fit`."""
        model, labels, sources = self._fitted(X), inputs.read_labels(y), _listed(X)
        placed = on_model_ground(model, sources, pixel_size, look, self.n_threads, paths)
        images = model.form.read_more(placed, model.stages.window, self.n_threads)
        examples = inputs.gather(sources, images, labels, paths, groups, root)
        inputs.require_like(labels, model.gallery.labels)
        inputs.require_no_contradiction(model, examples)
        return self._adopt(model.added(examples, self._choose))

    def add_background(self, X: ImagesLike) -> Self:
        """Learn more examples of "none of these"."""
        return self._adopt(self._with(self._fitted(X), X))

    def remove(
        self,
        label: Any = None,
        *,
        images: Iterable[int | PathLike] | None = None,
        ids: Iterable[int] | None = None,
    ) -> Self:
        """Forget a class, or images by path, position or id, and all that was learnt from them."""
        model = self._fitted()
        if sum(given is not None for given in (label, images, ids)) != 1:
            raise ValueError("give either a label, images= or ids=")
        gone = np.zeros(len(model.gallery), bool)
        if images is not None:
            gone[[each for found in inputs.find(model, images) for each in found]] = True
        elif ids is not None:
            gone[inputs.find_ids(model.gallery, ids)] = True
        elif label in model.classes.tolist():
            gone = model.gallery.labels == label
        else:
            raise ValueError(f"the model has no class {label!r}")
        if gone.all():
            raise ValueError("that would leave the model with no images")
        return self._adopt(model.without(gone, self._choose))

    def relabel(self, images: Iterable[int | PathLike], labels: ArrayLike) -> Self:
        """Give new labels to training images, each named by its path or its position."""
        model = self._fitted()
        return self._adopt(model.relabelled(inputs.change_labels(model, images, labels)))

    def predict(self, X: Samples, pixel_size: PixelSize = None, look: Look = None) -> np.ndarray:
        """The label of each image: one of `classes_`, or with `false_reject` perhaps `unknown`."""
        if self.false_reject is not None:
            return self._decide(self._queries(X, pixel_size, look)).labels
        model, features = self._features(X, pixel_size, look)
        return model.fitted.classifier.predict(features)

    def predict_proba(
        self, X: Samples, pixel_size: PixelSize = None, look: Look = None
    ) -> np.ndarray:
        """The probability (n, n_classes) of each class. It is uniform for what is of no class."""
        return self.predict_with_proba(X, pixel_size, look)[1]

    def predict_with_proba(
        self, X: Samples, pixel_size: PixelSize = None, look: Look = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`predict` and `predict_proba`, at the cost of one."""
        classifier = self._fitted().fitted.classifier
        if isinstance(classifier, ResidualClassifier) or not hasattr(classifier, "predict_proba"):
            found = self.assess(X, pixel_size, look)
            return found.labels, found.probabilities
        model, features = self._features(X, pixel_size, look)
        classifier = model.fitted.classifier
        return classifier.predict(features), classifier.predict_proba(features)

    def assess(self, X: Samples, pixel_size: PixelSize = None, look: Look = None) -> Assessment:
        """Labels, probabilities, residuals and familiarity, at the cost of any one of them."""
        queries = self._queries(X, pixel_size, look)
        found = self._decide(queries)
        if queries.model.calibration.get().n_held_out == 0:
            warnings.warn(
                "probabilities are not calibrated: no class has a second image that is neither a "
                "copy of the first nor in its group",
                stacklevel=2,
            )
        return found

    def score_samples(
        self, X: Samples, pixel_size: PixelSize = None, look: Look = None
    ) -> np.ndarray:
        """How familiar each image is: up to about 1, and below 0 for blanks, noise and clutter."""
        queries = self._queries(X, pixel_size, look)
        return queries.model.judge(queries.features(), queries.featureless())[1]

    def class_residuals(
        self, X: Samples, pixel_size: PixelSize = None, look: Look = None
    ) -> np.ndarray:
        """How badly each class rebuilds each image: shape (n, n_classes)."""
        model, features = self._features(X, pixel_size, look)
        return model.fitted.residual_classifier.class_residuals(features)

    def decision_function(
        self, X: Samples, pixel_size: PixelSize = None, look: Look = None
    ) -> np.ndarray:
        """Scores (n, n_classes), highest for the answer; for two classes, (n,) for the second."""
        queries = self._queries(X, pixel_size, look)
        classifier = queries.model.fitted.classifier
        if len(queries.model.classes) == 2 and isinstance(classifier, ResidualClassifier):
            # scikit-learn expects this one score to rank images as the probabilities do.
            return np.diff(self._decide(queries).probabilities)[:, 0]
        return classifier.decision_function(queries.features())

    def transform(self, X: Samples, pixel_size: PixelSize = None, look: Look = None) -> np.ndarray:
        """The features (n, d) that are coded."""
        return self._features(X, pixel_size, look)[1]

    def score(
        self,
        X: Samples,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        pixel_size: PixelSize = None,
        look: Look = None,
    ) -> float:
        """The share of images that get their label. A known image that is rejected is wrong."""
        answers = self.predict(X, pixel_size, look)
        if self.false_reject is None:
            return float(accuracy_score(y, answers, sample_weight=sample_weight))
        # scikit-learn's metrics refuse a mixture of numbers and the word "unknown".
        answers, truths = answers.astype(object), np.array(y, object).ravel()
        check_consistent_length(answers, truths, sample_weight)
        return float(np.average(answers == truths, weights=sample_weight))  # type: ignore[arg-type]

    def explain(
        self, image: np.ndarray | PathLike, pixel_size: PixelSize = None, look: Look = None
    ) -> Explanation:
        """What one image's label rests on."""
        queries = self._queries([image], pixel_size, look)
        model, found = queries.model, self._decide(queries)
        parts = take_apart(model.fitted, queries.groups[0][1], found.features)
        own = found.labels.item(0), model.classes, found.probabilities[0], found.residuals[0]
        return Explanation(*own, familiarity=float(found.familiarity[0]), **parts)

    def detect(
        self,
        scene: np.ndarray | PathLike,
        pixel_size: PixelSize = None,
        look: Look = None,
        *,
        threshold: float = THRESHOLD,
    ) -> Detections:
        """Find and name the targets in a scene of any size. A lower `threshold` finds more."""
        return self.detector(pixel_size, look, threshold=threshold).detect(scene)

    def detector(
        self,
        pixel_size: PixelSize = None,
        look: Look = None,
        *,
        threshold: float = THRESHOLD,
        tile: int = TILE,
    ) -> Detector:
        """What `detect` uses, for many scenes, a progress bar or a cluster."""
        model, given = self._fitted(), checked_ground(self._fitted(), pixel_size, look)
        least = None if self.false_reject is None else self._threshold(model)
        name = partial(with_unknown, unknown=unlike_classes(self.unknown, model.classes))
        return Detector(model, name, least, given, threshold, tile, self.n_threads)

    def suggest(
        self, X: Samples, n: int = 10, pixel_size: PixelSize = None, look: Look = None
    ) -> np.ndarray:
        """The positions of the `n` images most worth labelling, the best first."""
        return suggest(*self._features(X, pixel_size, look), n)

    def save(self, path: PathLike) -> None:
        """Write the model for `sparsight.load`. An old file is kept or replaced whole."""
        write_model(path, self._fitted(), self.get_params(deep=False))

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `false_reject`, `unknown`, `bands` and `n_threads` need no new fit."""
        super().set_params(**params)
        if "bands" in params and hasattr(self, "model_"):
            form = replace(self.model_.form, bands=check_bands(self.bands))
            self.model_ = replace(self.model_, form=form)
        if "n_threads" in params and hasattr(self, "model_"):
            set_threads(self.model_.stages, self.n_threads)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _choose(self, family: str, fitted: FittedRecipe) -> Choice:
        return choose_again(self.get_params(deep=False), family, fitted)

    def _adopt(self, model: Model) -> Self:
        """Switch to a model. Whatever can fail comes first, so a failure changes nothing."""
        if self.false_reject is not None:
            self._threshold(model)
        self.model_ = model
        return self

    def _fitted(self, X: Any = None) -> Model:
        """The model as it is now, after a check of a table's column names."""
        check_is_fitted(self)
        model = self.model_
        if model.form.is_table and X is not None and not isinstance(X, Iterator | FeatureStore):
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        return model

    def _queries(self, X: Samples, pixel_size: PixelSize, look: Look) -> Queries:
        model = self._fitted(X)
        return Queries(
            model,
            on_model_ground(model, _listed(X), pixel_size, look, self.n_threads),
            self.n_threads,
        )

    def _features(self, X: Samples, pixel_size: PixelSize, look: Look) -> tuple[Model, np.ndarray]:
        queries = self._queries(X, pixel_size, look)
        return queries.model, queries.features()

    def _with(self, model: Model, background: ImagesLike) -> Model:
        placed = on_model_ground(model, _listed(background), None, None, self.n_threads)
        images = model.form.read_more(placed, model.stages.window, self.n_threads)
        return model.with_background(images)

    def _decide(self, queries: Queries) -> Assessment:
        model, features = queries.model, queries.features()
        residuals, familiarity = model.judge(features, queries.featureless())
        labels, rejected = model.classes[residuals.argmin(axis=1)], familiarity < 0
        if self.false_reject is not None:
            rejected = familiarity < self._threshold(model)
            labels = with_unknown(labels, rejected, self.unknown)
        probabilities = model.calibration.get().probabilities(residuals, familiarity)
        return Assessment(labels, probabilities, residuals, familiarity, rejected, features)

    def _threshold(self, model: Model) -> float:
        rate = self.false_reject or 0
        check_rate(self.false_reject)
        if self.unknown in model.classes.tolist():
            raise ValueError(f"{self.unknown!r} is a class; choose another answer for unknown")
        calibration = model.calibration.get()
        calibration.warn_if_too_few(rate)
        return calibration.threshold(rate)


def load(
    path: PathLike, *, weights: PathLike | None = None, root: PathLike | None = None
) -> Recognizer:
    """Read a model that `Recognizer.save` wrote.

    `weights` is where its backbone's file now is, and `root` where its training images are.
    """
    model, parameters = read_model(path, weights, root)
    with interpreting(path):
        return Recognizer(**parameters)._adopt(model)


def _listed(X: Any) -> Any:
    return list(X) if isinstance(X, Iterator) else X
