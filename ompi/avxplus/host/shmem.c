#include "ompi/avxplus/host/shmem.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "opal/mca/shmem/shmem.h"

/* The host's descriptor ends in room for a long path, which need not travel. */
enum { NAME_ROOM = sizeof(avxplus_shmem_name_t) - offsetof(opal_shmem_ds_t, seg_name) };

avxplus_shmem_space_t avxplus_shmem_space(void)
{
    struct statvfs space;
    if (statvfs(AVXPLUS_SHMEM_FOLDER, &space) != 0) {
        return (avxplus_shmem_space_t){0, 0};
    }
    if (space.f_blocks == 0) {
        return (avxplus_shmem_space_t){SIZE_MAX, SIZE_MAX};
    }
    return (avxplus_shmem_space_t){space.f_blocks * space.f_frsize,
                                   space.f_bavail * space.f_frsize};
}

void avxplus_shmem_choose_path(avxplus_shmem_path_t *path)
{
    uint64_t salt = 0;
    (void) !getentropy(&salt, sizeof salt);
    snprintf(path->text, sizeof path->text, AVXPLUS_SHMEM_FOLDER "/avxplus.%d.%llx", (int) getpid(),
             (unsigned long long) salt);
    avxplus_remove_at_job_end(path->text);
}

static bool map(avxplus_shmem_t *shmem)
{
    char *memory = opal_shmem_segment_attach(&shmem->descriptor);
    if (!memory) {
        shmem->base = NULL;
        return false;
    }
    size_t to_next_page = -(uintptr_t) memory % avxplus_shmem_page();
    shmem->base = memory + to_next_page;
    return true;
}

/* Going over the limit would raise SIGXFSZ. */
static bool within_file_limit(size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

/* Creating the file exclusively keeps out other users. The host writes a header at once, so that
 * page must be there. */
bool avxplus_shmem_create(avxplus_shmem_t *shmem, const avxplus_shmem_path_t *path, size_t bytes)
{
    size_t page = avxplus_shmem_page();
    if (!within_file_limit(bytes + 2 * page)) {
        return false;
    }
    int file = open(path->text, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0) {
        return false;
    }
    bool has_page = posix_fallocate(file, 0, (off_t) page) == 0;
    close(file);
    if (!has_page) {
        unlink(path->text);
        return false;
    }
    int status = opal_shmem_segment_create(&shmem->descriptor, path->text, bytes + page);
    shmem->has_file = status == OPAL_SUCCESS;
    /* Only the host's mmap component keeps the segment in our file. */
    if (!shmem->has_file || strcmp(shmem->descriptor.seg_name, path->text) != 0) {
        unlink(path->text);
    }
    if (shmem->has_file && map(shmem) && strlen(shmem->descriptor.seg_name) < NAME_ROOM) {
        return true;
    }
    avxplus_shmem_detach(shmem);
    return false;
}

/* Where a store would raise SIGBUS, a read from /dev/zero only fails. */
bool avxplus_shmem_reserve(char *first, size_t bytes)
{
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (zeros < 0) {
        return bytes == 0;
    }
    while (bytes > 0) {
        ssize_t filled = read(zeros, first, bytes);
        if (filled > 0) {
            first += filled;
            bytes -= (size_t) filled;
        } else if (filled == 0 || errno != EINTR) {
            break;
        }
    }
    close(zeros);
    return bytes == 0;
}

avxplus_shmem_name_t avxplus_shmem_name(const avxplus_shmem_t *shmem)
{
    avxplus_shmem_name_t name;
    memcpy(&name, &shmem->descriptor, sizeof name);
    return name;
}

bool avxplus_shmem_is_elsewhere(const avxplus_shmem_name_t *name)
{
    const char *path = name->bytes + offsetof(opal_shmem_ds_t, seg_name);
    bool is_file = strncmp(path, AVXPLUS_SHMEM_FOLDER, strlen(AVXPLUS_SHMEM_FOLDER)) == 0;
    return is_file && access(path, F_OK) != 0 && errno == ENOENT;
}

bool avxplus_shmem_attach(avxplus_shmem_t *shmem, const avxplus_shmem_name_t *name)
{
    /* The host would say that the job may abort. */
    if (avxplus_shmem_is_elsewhere(name)) {
        return false;
    }
    memcpy(&shmem->descriptor, name, sizeof *name);
    /* The host would take an equal pid, which containers can give, to mean "mapped already". */
    shmem->descriptor.seg_cpid = 0;
    return map(shmem);
}

void avxplus_shmem_unlink(avxplus_shmem_t *shmem)
{
    if (shmem->has_file) {
        /* The host invalidates the descriptor, which detaching still needs. */
        avxplus_shmem_name_t kept = avxplus_shmem_name(shmem);
        opal_shmem_unlink(&shmem->descriptor);
        memcpy(&shmem->descriptor, &kept, sizeof kept);
    }
    shmem->has_file = false;
}

void avxplus_shmem_detach(avxplus_shmem_t *shmem)
{
    avxplus_shmem_unlink(shmem);
    if (shmem->base) {
        opal_shmem_segment_detach(&shmem->descriptor);
    }
    shmem->base = NULL;
}
