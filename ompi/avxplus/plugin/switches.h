/* The two yes-or-no parameters, readable on any host and whichever components are loaded. They are
 * registered as text, since the host refuses "True", "on", and the "1" of a file saved with CRLF.
 */
#ifndef AVXPLUS_SWITCHES_H
#define AVXPLUS_SWITCHES_H

#include "ompi/avxplus/plugin/host.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "opal/mca/base/mca_base_var.h"

typedef enum { AVXPLUS_NO, AVXPLUS_YES, AVXPLUS_UNREADABLE } avxplus_answer_t;

typedef struct {
    char text[OPAL_PATH_MAX];
} avxplus_value_t;

/* Without the blanks around it, or the carriage return that the host leaves at a line's end. */
static inline avxplus_value_t avxplus_trimmed(const char *text)
{
    static const char blanks[] = " \t\r\n";
    avxplus_value_t value;
    snprintf(value.text, sizeof value.text, "%s", text ? text + strspn(text, blanks) : "");
    for (size_t end = strlen(value.text); end > 0 && strchr(blanks, value.text[end - 1]);) {
        value.text[--end] = '\0';
    }
    return value;
}

/* A text parameter's value; empty if it is not set. */
static inline avxplus_value_t avxplus_read_parameter(const char *framework, const char *component,
                                                     const char *name)
{
    char *text = NULL, **known = NULL;
    int index = mca_base_var_find("ompi", framework, component, name);
    if (index >= 0 && mca_base_var_get_value(index, &known, NULL, NULL) == 0 && known) {
        const mca_base_var_t *variable;
        if (mca_base_var_get(index, &variable) == 0
            && variable->mbv_type == MCA_BASE_VAR_TYPE_BOOL) {
            return avxplus_trimmed(*(bool *) known ? "1" : "0");
        }
        return avxplus_trimmed(*known);
    }
    /* The flags of the first registration stay, and a component's variable must go with it. */
    index = mca_base_var_register("ompi", framework, component, name, NULL,
                                  MCA_BASE_VAR_TYPE_STRING, NULL, 0, MCA_BASE_VAR_FLAG_DWG,
                                  OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, &text);
    avxplus_value_t value = avxplus_trimmed(text);
    if (index >= 0) {
        mca_base_var_deregister(index);
    }
    return value;
}

/* The host's words and a few more, in any case, or a number. */
static inline avxplus_answer_t avxplus_answer_in(const char *text, avxplus_answer_t usual)
{
    static const char words[][2][9] = {{"false", "true"}, {"no", "yes"}, {"disabled", "enabled"},
                                       {"off", "on"},     {"f", "t"},    {"n", "y"}};
    for (size_t i = 0; i < 2 * sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i / 2][i % 2]) == 0) {
            return (avxplus_answer_t) (i % 2);
        }
    }
    char *end;
    long number = strtol(text, &end, 10);
    return !*text ? usual : *end ? AVXPLUS_UNREADABLE : number ? AVXPLUS_YES : AVXPLUS_NO;
}

static inline bool avxplus_is_first_rank(void)
{
    const char *rank = getenv("PMIX_RANK");
    return !rank || strcmp(rank, "0") == 0;
}

/* For a rank that is about to explain a failure and exit. The launcher kills the rest when one has
 * gone, so the first rank gets time to speak. Another speaks only if the job goes on without it. */
static inline void avxplus_let_first_rank_speak(void)
{
    if (!avxplus_is_first_rank()) {
        sleep(10);
    }
}

/* Stops the job from inside MPI_Init. The other ranks first get time to connect to the launcher:
 * since 5.0, mpirun can hang if it kills one in the middle of that. */
static inline void avxplus_stop_starting_job(void)
{
    sleep(2);
    _exit(1);
}

/* ompi_info loads the components, but reduces nothing. */
static inline bool avxplus_is_in_a_job(void)
{
    return strcmp(program_invocation_short_name, "ompi_info") != 0;
}

/* Stops the job if the value is neither yes nor no. */
static inline bool avxplus_determinism_is_asked(void)
{
    avxplus_value_t value = avxplus_read_parameter("coll", "ordered", "enable");
    avxplus_answer_t answer = avxplus_answer_in(value.text, AVXPLUS_NO);
    if (answer == AVXPLUS_UNREADABLE && avxplus_is_in_a_job()) {
        avxplus_let_first_rank_speak();
        fprintf(stderr,
                "avxplus cannot read coll_ordered_enable: \"%s\" is neither 1 nor 0. The job "
                "stops.\n",
                value.text);
        avxplus_stop_starting_job();
    }
    return answer == AVXPLUS_YES;
}

/* For coll/ordered's register function. */
static inline void avxplus_register_determinism(const mca_base_component_t *ordered)
{
    static char *text;
    text = "false";
    mca_base_component_var_register(ordered, "enable", "Make every communicator deterministic",
                                    MCA_BASE_VAR_TYPE_STRING, NULL, 0, 0, OPAL_INFO_LVL_1,
                                    MCA_BASE_VAR_SCOPE_READONLY, &text);
}

#endif
