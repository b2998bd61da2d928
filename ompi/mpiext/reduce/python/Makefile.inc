# These go to lib/python. pip takes every module in this folder.
pythonrootdir = $(libdir)
nobase_dist_pythonroot_DATA = python/mpix_reduce/__init__.py
nobase_dist_pythonroot_DATA += python/mpix_reduce/_buffers.py
nobase_dist_pythonroot_DATA += python/mpix_reduce/_exact.py
nobase_dist_pythonroot_DATA += python/mpix_reduce/_library.py
nobase_dist_pythonroot_DATA += python/mpix_reduce/_reductions.py
nobase_dist_pythonroot_DATA += python/mpix_reduce/_shared.py
nobase_dist_pythonroot_DATA += python/mpix_reduce/_tensors.py
nobase_dist_pythonroot_DATA += python/mpix_reduce/_arithmetic.py
nobase_dist_pythonroot_DATA += python/mpix_reduce/_numbers.py
