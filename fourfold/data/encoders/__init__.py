"""An encoder for each kind of data. All have the interface of `encoder.InputEncoder`."""
