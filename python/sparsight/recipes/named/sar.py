"""For radar chips with the target near the centre."""

from sparsight.classifiers import SRC, PartsSRC
from sparsight.features import PCA, Centre, Flatten, PartsPCA, Ranks, Resample, Turn, Views
from sparsight.features.parts import N_HALVES
from sparsight.recipes.registry import recipe
from sparsight.recipes.stages import Stages

_HALF_DIMENSIONS = 48


@recipe("sar", "ranked levels of the target's window, with many views")
def sar(
    dimensions: float | None = None,
    penalty: float = 0.1,
    window: int = 80,
    turn: float = 0,
    parts: bool = False,
) -> Stages:
    """`turn` brings the shadows to fall upwards. With `parts`, five parts are coded apart.

    A `Recognizer` sets those of the last three that are not given from the training chips.
    """
    turning = (Turn(turn),) if turn else ()
    prepare = Ranks(window), Resample(48), *turning, Centre(3)
    views = Views(600, 36, shift=1.6, rotation=55, scale=0.03, stretch=0.06, mirror=True, memory=56)
    if not parts:
        return Stages(
            prepare=prepare,
            views=views,
            describe=(Flatten(),),
            project=(PCA(128 if dimensions is None else dimensions),),
            classify=SRC(penalty=penalty, positive=True, balanced=True),
            radar=True,
        )
    return Stages(
        prepare=prepare,
        views=views.set_params(n_unmirrored=32, memory=80),
        project=(PartsPCA(96 if dimensions is None else dimensions, _HALF_DIMENSIONS),),
        classify=PartsSRC((_HALF_DIMENSIONS,) * N_HALVES, penalty),
        radar=True,
    )
