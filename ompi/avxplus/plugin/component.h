/* What every avxplus component does when the host loads it. Include it in one file of each.
 *
 * The tool interface registers components before MPI_Init, may unload them without closing them,
 * and may keep them past MPI_Finalize. So registering relies on no other framework. */
#ifndef AVXPLUS_COMPONENT_H
#define AVXPLUS_COMPONENT_H

#include "ompi/avxplus/plugin/host_check.h"

#include "ompi/avxplus/common/service.h"
#include "ompi/avxplus/plugin/switches.h"
#include "ompi/constants.h"

static bool avxplus_enabled = true;

static inline bool avxplus_determinism_is_at_stake(void)
{
    return avxplus_is_in_a_job() && avxplus_determinism_is_asked();
}

static inline void avxplus_stop_undetermined(const char *cause)
{
    avxplus_let_first_rank_speak();
    fprintf(stderr, "avxplus cannot honour coll_ordered_enable, because %s. The job stops.\n",
            cause);
    avxplus_stop_starting_job();
}

/* The components share no code, so the environment remembers that one of them has spoken. */
static inline bool avxplus_is_news(const char *variable)
{
    return avxplus_is_first_rank() && !getenv(variable) && setenv(variable, "1", 1) == 0;
}

static inline bool avxplus_is_switched_on(void)
{
    avxplus_value_t value = avxplus_read_parameter("mpi", "avxplus", "enable");
    avxplus_answer_t answer = avxplus_answer_in(value.text, AVXPLUS_YES);
    if (answer == AVXPLUS_UNREADABLE && avxplus_is_news("AVXPLUS_SWITCH_REPORTED")) {
        fprintf(stderr,
                "avxplus cannot read mpi_avxplus_enable: \"%s\" is neither 1 nor 0. It stays on.\n",
                value.text);
    }
    return answer != AVXPLUS_NO;
}

/* For when no component of ours is to run. The cause is told unless avxplus is switched off. */
static inline void avxplus_deny_determinism(const char *cause)
{
    if (!avxplus_determinism_is_at_stake()) {
        return;
    }
    if (avxplus_is_switched_on()) {
        avxplus_stop_undetermined(cause);
    }
    if (avxplus_is_news("AVXPLUS_DETERMINISM_DENIED")) {
        fputs("avxplus is switched off, so coll_ordered_enable has no effect. Reductions are not "
              "deterministic.\n",
              stderr);
    }
}

/* 5.0's mpirun drops a parameter whose prefix it does not know, hence "mpi". The value lies on the
 * heap, because the host may unload whichever component registered it. */
static inline void avxplus_register_switch(void)
{
    char **text =
        mca_base_var_find("ompi", "mpi", "avxplus", "enable") < 0 ? malloc(sizeof *text) : NULL;
    if (text) {
        *text = "true";
        mca_base_var_register("ompi", "mpi", "avxplus", "enable",
                              "Set to 0 to turn off every avxplus component",
                              MCA_BASE_VAR_TYPE_STRING, NULL, 0, 0, OPAL_INFO_LVL_1,
                              MCA_BASE_VAR_SCOPE_READONLY, text);
    }
}

/* The first thing that a component's register function calls. */
static inline int avxplus_component_register(void)
{
    if (!avxplus_accept_host()) {
        avxplus_deny_determinism("it was built for another Open MPI");
        return OMPI_ERR_NOT_AVAILABLE;
    }
    avxplus_register_switch();
    avxplus_enabled = avxplus_is_switched_on();
    if (!avxplus_enabled) {
        avxplus_deny_determinism("it is switched off");
    }
    return OMPI_SUCCESS;
}

static inline int avxplus_component_close(void)
{
    char **text = NULL;
    int index = mca_base_var_find("ompi", "mpi", "avxplus", "enable");
    if (index >= 0 && mca_base_var_get_value(index, &text, NULL, NULL) == 0) {
        mca_base_var_deregister(index);
        free(text);
    }
    return OMPI_SUCCESS;
}

#endif
