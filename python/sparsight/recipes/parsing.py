"""Telling the stages of a pipeline that does not state them. It is done once, at the door."""

from collections.abc import Callable, Iterator
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags

from sparsight.features import FeatureBlocks, Flatten, MixedFeatures, Ranks, Views
from sparsight.recipes.stages import Stages

# They need `fit` whatever they hold, but learn only what their parts do.
_CONTAINERS = Pipeline, FeatureUnion, MixedFeatures


def parse_pipeline(pipeline: Pipeline) -> Stages:
    """Stages of the pipeline's own steps."""
    names, (*steps, classifier) = zip(*_named_steps(pipeline), strict=True)
    prepare, rest = _split(steps, _ends_preparation)
    views = rest.pop(0) if rest and isinstance(rest[0], Views) else None
    if any(isinstance(step, Views) for step in rest):
        raise ValueError("Views must come once, before Flatten and any step that learns")
    describe, project = _split(rest, _learns)
    return Stages(
        prepare=tuple(prepare),
        views=views,
        describe=tuple(describe),
        project=tuple(project),
        classify=classifier,
        radar=any(isinstance(step, Ranks) for step in prepare),
        names=names,
    )


def estimators_in(value: Any) -> Iterator[BaseEstimator]:
    """An estimator and all within it, with the copies that steps made when they were fitted."""
    if isinstance(value, BaseEstimator):
        yield value
        value = [item for _, item in sorted(vars(value).items())]
    if isinstance(value, list | tuple):
        for item in value:
            yield from estimators_in(item)


def _named_steps(pipeline: Pipeline) -> list[tuple[str, Any]]:
    """Without the steps that are switched off. A pipeline that comes last is opened up."""
    steps = [(name, step) for name, step in pipeline.steps if step not in (None, "passthrough")]
    if not steps:
        raise ValueError("the pipeline has no steps; it must end in a classifier")
    outer, last = steps[-1]
    if isinstance(last, Pipeline):
        steps[-1:] = [(f"{outer}-{inner}", step) for inner, step in _named_steps(last)]
    return steps


def _split(steps: list[Any], starts_rest: Callable[[Any], bool]) -> tuple[list[Any], list[Any]]:
    first = next((i for i, step in enumerate(steps) if starts_rest(step)), len(steps))
    return steps[:first], steps[first:]


def _ends_preparation(step: Any) -> bool:
    return (
        isinstance(step, (Views, Flatten, FeatureBlocks, *_CONTAINERS))
        or get_tags(step).requires_fit
    )


def _learns(step: Any) -> bool:
    parts = (part for part in estimators_in(step) if not isinstance(part, _CONTAINERS))
    return not isinstance(step, BaseEstimator) or any(get_tags(p).requires_fit for p in parts)
