# Tests of the Python modules. Those that need PyTorch are left to `.ci/full torch`.
TESTS += library/python-answers.test
EXTRA_DIST += library/python_answers.py
EXTRA_DIST += \
    torch/calls.py torch/calls.test torch/common.py torch/common.sh torch/endings.py torch/endings.test \
    torch/hosts.test torch/long_tensors.py torch/pip.test torch/served.py torch/slurm.test torch/speed \
    torch/speed.py torch/speed_of_waiting.py torch/training.py torch/waiting.py
