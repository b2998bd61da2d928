/* A miss proves nothing by itself. The launcher may not have fetched a process's data yet, even
 * after a fence that was to collect it, and the process may not have started. Nor can one simply
 * ask for the key: Open MPI 5's launcher waits for ever for one that never comes. */
#include "ompi/avxplus/host/records.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum {
    SECONDS_BEFORE_NOTICE = 10,
    FIRST_PAUSE_MICROSECONDS = 500,
    LONGEST_PAUSE_MICROSECONDS = 100000
};

/* Declared here, because their headers need more than some hosts install. */
extern mca_base_framework_t ompi_pml_base_framework, ompi_mtl_base_framework,
    opal_btl_base_framework;

static bool has_address_for(opal_process_name_t process, const mca_base_component_t *transport)
{
    char *key = mca_base_component_to_string(transport);
    bool is_found = key && avxplus_look_up(process, key, false, NULL, 0) == AVXPLUS_FOUND;
    free(key);
    return is_found;
}

/* A process commits its keys all at once, and its transports' addresses are among them. */
static bool has_data_of(opal_process_name_t process)
{
    mca_base_framework_t *frameworks[] = {&opal_btl_base_framework, &ompi_pml_base_framework,
                                          &ompi_mtl_base_framework};
    for (size_t i = 0; i < sizeof frameworks / sizeof *frameworks; i++) {
        mca_base_component_list_item_t *item;
        if (!(frameworks[i]->framework_flags & MCA_BASE_FRAMEWORK_FLAG_OPEN)) {
            continue;
        }
        OPAL_LIST_FOREACH (item, &frameworks[i]->framework_components,
                           mca_base_component_list_item_t) {
            if (has_address_for(process, item->cli_component)) {
                return true;
            }
        }
    }
    return false;
}

static avxplus_lookup_t look_up(opal_process_name_t process, const char *key, bool fetches,
                                avxplus_record_t *record)
{
    return avxplus_look_up(process, key, fetches, record->text, sizeof record->text);
}

static bool wait_for_proof(opal_process_name_t process, const char *key, avxplus_record_t *record)
{
    for (unsigned pause = FIRST_PAUSE_MICROSECONDS;; pause *= 2) {
        /* This comes before any fetch. Under an asynchronous modex, Open MPI 4.1's launcher never
         * answers one for data that its fence has brought. */
        if (has_data_of(process)) {
            avxplus_lookup_t answer = look_up(process, key, false, record);
            if (answer != AVXPLUS_UNANSWERED) {
                return answer == AVXPLUS_FOUND;
            }
        } else if (look_up(process, key, true, record) == AVXPLUS_FOUND) {
            return true;
        }
        pause = (unsigned) avxplus_smaller(pause, LONGEST_PAUSE_MICROSECONDS);
        usleep(pause);
    }
}

typedef struct {
    opal_process_name_t process;
    sem_t is_over;
} wait_t;

/* On a thread of its own, because the launcher's answer is awaited inside one call. */
static void *give_notice(void *argument)
{
    wait_t *wait = argument;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += SECONDS_BEFORE_NOTICE;
    while (sem_timedwait(&wait->is_over, &deadline) != 0) {
        if (errno == ETIMEDOUT) {
            avxplus_tell(AVXPLUS_HELP, "waiting", wait->process.vpid);
            break;
        }
    }
    return NULL;
}

bool avxplus_read_record(opal_process_name_t process, const char *key, avxplus_record_t *record)
{
    if (look_up(process, key, false, record) == AVXPLUS_FOUND) {
        return true;
    }
    wait_t wait = {.process = process};
    pthread_t thread;
    sem_init(&wait.is_over, 0, 0);
    bool has_thread = pthread_create(&thread, NULL, give_notice, &wait) == 0;
    bool is_found = wait_for_proof(process, key, record);
    sem_post(&wait.is_over);
    if (has_thread) {
        pthread_join(thread, NULL);
    }
    sem_destroy(&wait.is_over);
    return is_found;
}
