"""Physics as text: read and checked here, with no torch, and learnt from in `models.hybrid`."""
