"""For radar chips with the target near the centre and range running up or down."""

from sparsight.classifiers import SRC
from sparsight.features import PCA, Centre, Flatten, Ranks, Resample, Views
from sparsight.recipes.registry import recipe
from sparsight.recipes.stages import Stages


@recipe("sar", "ranked levels of the central 80x80, with many views")
def sar(dimensions: float = 128, penalty: float = 0.1) -> Stages:
    return Stages(
        prepare=(Ranks(80), Resample(48), Centre(3)),
        views=Views(
            600, 36, shift=1.6, rotation=55, scale=0.03, stretch=0.06, mirror=True, memory=56
        ),
        describe=(Flatten(),),
        project=(PCA(dimensions),),
        classify=SRC(penalty=penalty, positive=True, balanced=True),
        radar=True,
    )
