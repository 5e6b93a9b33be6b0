from functools import cache

import numpy as np
from label_studio_sdk.label_interface import LabelInterface

from ls_misc.engine.regions.marks import Groups

interface = cache(LabelInterface)


def faults(sample, fields):
    """What Label Studio's import would hold against a prediction of this region."""
    prediction = {"model_version": "test", "score": 0.5, "result": sample.items(fields)}
    return interface(sample.config).validate_prediction(prediction, return_errors=True)


def fused(shape, places):
    """The fields of the consensus of equally good marks, of which the first is the most central."""
    places, n = shape.common_frame(places), len(places)
    groups = Groups(
        objects=np.zeros(n, int),
        shapes=shape.geometry.pack([place.shape for place in places]),
        annotators=np.arange(n),
        is_ground_truth=np.zeros(n, bool),
        weights=np.ones(n),
        anchors=np.zeros(1, int),
    )
    return shape.write(shape.geometry.fuse(groups)[0], places[0])
