/* A user's text as a JSON string. */
#ifndef AVXPLUS_JSON_H
#define AVXPLUS_JSON_H

#include <stdio.h>

/* The length of the UTF-8 character that starts the text; 0 if it is not a valid one. */
static inline int avxplus_utf8_length(const unsigned char *text)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = *text < 0x80 ? 1 : *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    unsigned code = *text & 0xffU >> length;
    for (int i = 1; i < length; i++) {
        if (text[i] >> 6 != 2) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0x1b ? length : 0;
}

/* A byte that is no part of a character stands for the Latin-1 one. */
static inline void avxplus_print_json_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *) text; *at;) {
        int length = avxplus_utf8_length(at);
        if (!length || *at < ' ' || *at == '"' || *at == '\\') {
            fprintf(out, "\\u%04x", *at++);
        } else {
            at += fwrite(at, 1, (size_t) length, out) ? length : 1;
        }
    }
    fputc('"', out);
}

#endif
