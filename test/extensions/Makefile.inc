# The MPIX ops and the properties of a communicator.
check_PROGRAMS += bin/extensions bin/device

bin_extensions_SOURCES = extensions/extensions.c
# It stands in for functions that the components call.
bin_device_SOURCES = extensions/device.c
bin_device_LDFLAGS = -export-dynamic
