# Non-blocking and persistent calls.
TESTS += requests/requests.test
check_PROGRAMS += bin/field_messages bin/requests

bin_field_messages_SOURCES = requests/messages.c
bin_field_messages_LDADD = $(plain)
bin_requests_SOURCES = requests/requests.c
