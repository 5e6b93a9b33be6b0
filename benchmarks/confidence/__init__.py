"""Whether confidences and intervals hold."""
