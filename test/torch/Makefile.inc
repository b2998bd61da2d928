# Tests of the Python modules. Those that need PyTorch are left to `.ci/full torch`.
TESTS += library/python-answers.test
EXTRA_DIST += library/python_answers.py
