/* Reads the CSV files of op_avx_report_file for avxplus compare. */
#include "compare.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH = 3, CALL = 6, SECONDS = 7, WAITING = 11, COLUMNS };

typedef char field_t[32];

/* Keeps the start of each field. False at the end of the file. */
static bool read_row(FILE *file, field_t row[COLUMNS])
{
    size_t column = 0, length = 0;
    bool quoted = false;
    memset(row, 0, COLUMNS * sizeof *row);
    for (int c; (c = getc(file)) != EOF;) {
        quoted ^= c == '"';
        if (c == '\n' && !quoted) {
            return true;
        }
        if (c == ',' && !quoted) {
            column++;
            length = 0;
        } else if (column < COLUMNS && length + 1 < sizeof *row) {
            row[column][length++] = (char) c;
        }
    }
    return false;
}

static call_time_t *call_named(comparison_t *comparison, const field_t name)
{
    for (int i = 0; i < comparison->call_count; i++) {
        if (strcmp(comparison->calls[i].name, name) == 0) {
            return &comparison->calls[i];
        }
    }
    if (comparison->call_count == MOST_CALLS) {
        return NULL;
    }
    return memcpy(&comparison->calls[comparison->call_count++], name, sizeof(field_t));
}

/* The rows of the kernels and of our own ops count the same calls again. */
static void add_report(comparison_t *comparison, side_t side, FILE *file)
{
    field_t row[COLUMNS];
    while (read_row(file, row)) {
        bool counts = strncmp(row[CALL], "MPI_", 4) == 0 && strcmp(row[PATH], "mpix") != 0;
        call_time_t *call = counts ? call_named(comparison, row[CALL]) : NULL;
        if (call) {
            call->seconds[side] += strtod(row[SECONDS], NULL);
            call->waiting += side == WITH ? strtod(row[WAITING], NULL) : 0;
        }
    }
}

int take_reports(comparison_t *comparison, side_t side, const char *folder)
{
    int reports = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char path[PATH_MAX + sizeof entry->d_name];
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        FILE *file = *entry->d_name == '.' ? NULL : fopen(path, "r");
        if (file) {
            add_report(comparison, side, file);
            fclose(file);
            unlink(path);
            reports++;
        }
    }
    if (listing) {
        closedir(listing);
    }
    return reports;
}
