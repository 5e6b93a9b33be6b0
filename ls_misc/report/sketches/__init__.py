"""Draw a task's marks small enough for the page. A new family of shapes adds its sketch here."""

from ls_misc.quality.figures import Sketch
from ls_misc.quality.scene import Scene
from ls_misc.questions.regions.shapes.image import ImageShape
from ls_misc.questions.regions.shapes.segment import Segment
from ls_misc.questions.regions.shapes.span import Span
from ls_misc.questions.regions.shapes.video_rectangle import VideoRectangle
from ls_misc.records import Json
from ls_misc.report.sketches.text import sketch_text
from ls_misc.report.sketches.time import sketch_time
from ls_misc.report.sketches.video import sketch_video


def sketch(scene: Scene, data: Json) -> Sketch:
    """Draw the marks on a task that has this data."""
    match shape := scene.places[0].kind:
        case Span():
            return sketch_text(scene, shape.documents(data))
        case Segment():
            return sketch_time(scene, shape)
        case VideoRectangle():
            return sketch_video(scene)
        case ImageShape():
            # Only a project with shapes on images waits for shapely to load.
            from ls_misc.report.sketches.image import sketch_image

            return sketch_image(scene, shape)
    raise NotImplementedError(f"There is no sketch for a {shape.noun}.")
