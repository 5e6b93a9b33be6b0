"""The questions that draw regions, and those that are asked about regions.

A mark is one annotator's shape, and a region is a merged one (``answers``). ``question`` reads each
mark through its shape in ``shapes``. ``drawings`` has ``engine.regions`` merge the marks, and then
decides each region's label. ``per_region`` and ``relations`` are decided on the merged regions.

The steps to add a shape are on ``shapes.base.Shape``.
"""
