# Non-blocking and persistent calls.
TESTS += requests/crowds.test requests/requests.test
check_PROGRAMS += bin/field_crowds bin/field_messages bin/requests

bin_field_crowds_SOURCES = requests/crowds.c
bin_field_crowds_LDADD = $(plain)
bin_field_messages_SOURCES = requests/messages.c
bin_field_messages_LDADD = $(plain)
bin_requests_SOURCES = requests/requests.c
