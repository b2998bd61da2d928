# These go to lib/python. pip takes every module in these folders.
packagesdir = $(libdir)/python
nobase_dist_packages_DATA = \
    mpix_reduce/__init__.py \
    mpix_reduce/_agreement.py \
    mpix_reduce/_arithmetic.py \
    mpix_reduce/_arrays.py \
    mpix_reduce/_buffers.py \
    mpix_reduce/_call.py \
    mpix_reduce/_exact.py \
    mpix_reduce/_library.py \
    mpix_reduce/_meanings.py \
    mpix_reduce/_numbers.py \
    mpix_reduce/_progress.py \
    mpix_reduce/_reductions.py \
    mpix_reduce/_requests.py \
    mpix_reduce/_shared.py \
    mpix_reduce/_substitutes.py \
    mpix_reduce/_tensors.py \
    mpix_reduce/_terms.py \
    mpix_reduce/_versions.py \
    mpix_torch/__init__.py \
    mpix_torch/_callbacks.py \
    mpix_torch/_channel.py \
    mpix_torch/_departures.py \
    mpix_torch/_eager.py \
    mpix_torch/_exit.py \
    mpix_torch/_exit_status.py \
    mpix_torch/_group.py \
    mpix_torch/_launch.py \
    mpix_torch/_observers.py \
    mpix_torch/_reductions.py \
    mpix_torch/_sparse.py \
    mpix_torch/_staging.py \
    mpix_torch/_store.py \
    mpix_torch/_transfers.py \
    mpix_torch/_typed_future.py \
    mpix_torch/_work.py \
    mpix_torch/py.typed

# Python's caches, then the packages' folders, which are empty by now.
uninstall-hook:
	for package in mpix_reduce mpix_torch; do \
	    folder='$(DESTDIR)$(packagesdir)'/$$package; \
	    rm -rf "$$folder/__pycache__"; \
	    rmdir "$$folder" 2>/dev/null || :; \
	done
