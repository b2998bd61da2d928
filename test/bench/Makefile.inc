# `avxplus bench`.
TESTS += bench/bench.test
