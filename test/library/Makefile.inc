# Tests of libmpix_reduce: exact sums, shared buffers and the Python module.
