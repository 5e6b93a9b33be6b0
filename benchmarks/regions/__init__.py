"""Spans, boxes, polygons, keypoints and segments."""
