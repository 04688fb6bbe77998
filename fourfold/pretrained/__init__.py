"""Pretrained encoders: from a publisher's files to an ONNX graph that gives a vector a cell."""
