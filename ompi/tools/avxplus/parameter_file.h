/* Reads Open MPI's parameter files. The tool and the loader share it, so it uses only libc. */
#ifndef AVXPLUS_PARAMETER_FILE_H
#define AVXPLUS_PARAMETER_FILE_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The long spelling of mca_base_component_path. It outranks the short one, which Debian 13's mpirun
 * overwrites, and PMIx does not take it for its own. */
#define PATH_PARAMETER "opal_" SHORT_PATH_PARAMETER
#define SHORT_PATH_PARAMETER "mca_base_component_path"
#define SWITCH_PARAMETER "mpi_avxplus_enable"
/* The prefix of the Open MPI for which a user ran "avxplus enable". */
#define HOST_PARAMETER "mpi_avxplus_host"
/* For opal_install_dirs_expand. */
#define SITE_FILE "${sysconfdir}/openmpi-mca-params.conf"

typedef struct {
    char text[8192];
} text_t;

/* Without the blanks around it, the end of the line, or the mark that some editors put first. */
static inline text_t bare_text(const char *start, size_t length)
{
    static const char blanks[] = " \t\r\n", byte_order_mark[] = "\xef\xbb\xbf";
    const char *end = start + length;
    start += length >= 3 && strncmp(start, byte_order_mark, 3) == 0 ? 3 : 0;
    while (start < end && strchr(blanks, *start)) {
        start++;
    }
    while (start < end && strchr(blanks, end[-1])) {
        end--;
    }
    text_t bare;
    snprintf(bare.text, sizeof bare.text, "%.*s", (int) (end - start), start);
    return bare;
}

static inline bool line_is(const char *line, const char *text)
{
    return strcmp(bare_text(line, strlen(line)).text, text) == 0;
}

static inline bool line_sets(const char *line, const char *name)
{
    return strchr(line, '=') && strcmp(bare_text(line, strcspn(line, "=")).text, name) == 0;
}

/* Of a line that sets something. */
static inline text_t value_of_line(const char *line)
{
    const char *value = strchr(line, '=') + 1;
    return bare_text(value, strlen(value));
}

/* Empty if the file does not set it. The last line counts, as it does for the host. */
static inline text_t value_in_file(const char *path, const char *name)
{
    text_t value = {""};
    char *line = NULL;
    size_t room = 0;
    FILE *file = fopen(path, "re");
    while (file && getline(&line, &room, file) > 0) {
        if (line_sets(line, name)) {
            value = value_of_line(line);
        }
    }
    if (file) {
        fclose(file);
    }
    free(line);
    return value;
}

static inline text_t component_path_in_file(const char *path)
{
    text_t value = value_in_file(path, PATH_PARAMETER);
    return *value.text ? value : value_in_file(path, SHORT_PATH_PARAMETER);
}

#endif
