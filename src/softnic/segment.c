/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating a port's shared memory, and finding another port's. */

#include "softnic/segment.h"

#include "softnic/node.h"
#include "softnic/taglist.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_FORMAT "tagwire-nic-%08x"
#define PATH_SIZE   64

/* Held back while the process has a segment, to reach a peer at the limit of descriptors. */
static atomic_int spare_fd = -1;
static atomic_uint own_segments;

static void spare_keep(void)
{
    if (atomic_load(&spare_fd) >= 0)
        return;

    const int fd = open("/", O_PATH | O_CLOEXEC);

    if (fd >= 0 && !atomic_compare_exchange_strong(&spare_fd, &(int){-1}, fd))
        close(fd);
}

static bool spare_release(void)
{
    const int fd = atomic_exchange(&spare_fd, -1);

    return fd >= 0 && close(fd) == 0;
}

static size_t segment_size(uint32_t lane_count, uint32_t list_slots)
{
    return sn_list_offset(lane_count) + sn_taglist_size(list_slots);
}

static const char *descriptor_path(char path[PATH_SIZE], uint32_t node, int fd)
{
    snprintf(path, PATH_SIZE, "/proc/%d/fd/%d", sn_node_pid(node), fd);
    return path;
}

static int map(struct sn_segment *segment, int fd, struct tw_error *error)
{
    segment->header = mmap(NULL, segment->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (segment->header == MAP_FAILED)
        return tw_fail_errno(error, "cannot map the software NIC's %zu bytes", segment->size);
    /* A forked child must not keep the memory of a NIC that it has no part in. */
    madvise(segment->header, segment->size, MADV_DONTFORK);
    return 0;
}

static int reserve(const struct sn_segment *segment, struct stat *status, struct tw_error *error)
{
    struct rlimit limit;

    /* The kernel's answer would be SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < segment->size)
        return tw_fail(error, EFBIG,
                       "the software NIC needs %zu bytes, over the limit on file size (ulimit -f)",
                       segment->size);
    /* Reserved and sealed, no page of it can raise SIGBUS later. */
    do
        errno = posix_fallocate(segment->fd, 0, (off_t)segment->size);
    while (errno == EINTR);
    if (errno || fcntl(segment->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
        fchmod(segment->fd, S_IRUSR | S_IWUSR) || fstat(segment->fd, status))
        return tw_fail_errno(error, "cannot reserve %zu bytes for the software NIC", segment->size);
    return 0;
}

int sn_segment_create(struct sn_segment *segment, uint32_t node, uint32_t lane_count,
                      uint32_t list_slots, struct tw_error *error)
{
    char name[PATH_SIZE];
    struct stat status;

    snprintf(name, sizeof(name), NAME_FORMAT, node);
    segment->size = segment_size(lane_count, list_slots);
    segment->fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (segment->fd < 0)
        return tw_fail_errno(error, "cannot create the software NIC's memory");
    if (reserve(segment, &status, error) || map(segment, segment->fd, error)) {
        close(segment->fd);
        return -1;
    }
    segment->header->identity = (uint64_t)node << 32 | (uint32_t)status.st_ino;
    segment->header->lane_count = lane_count;
    segment->header->list_slots = list_slots;
    own_segments++;
    spare_keep();
    return 0;
}

void sn_segment_destroy(struct sn_segment *segment)
{
    atomic_store(&segment->header->closed, true);
    sn_segment_detach(segment);
    close(segment->fd);
    if (--own_segments == 0)
        spare_release();
}

/* Whether PATH, from DIRECTORY on, is a descriptor of NODE's segment. If not, errno may say why. */
static bool leads_to_segment(int directory, const char *path, uint32_t node)
{
    char target[PATH_SIZE];
    char wanted[PATH_SIZE];
    const int length = snprintf(wanted, sizeof(wanted), "/memfd:" NAME_FORMAT, node);

    errno = 0;
    return readlinkat(directory, path, target, sizeof(target)) >= length &&
           memcmp(target, wanted, length) == 0;
}

/* The descriptor under which NODE's process holds its segment. */
static int find_descriptor(uint32_t node, struct tw_error *error)
{
    char path[PATH_SIZE];
    bool denied = false;
    int fd = -1;

    snprintf(path, sizeof(path), "/proc/%d/fd", sn_node_pid(node));
    DIR *directory = opendir(path);
    if (!directory)
        return tw_fail_errno(error, "cannot reach the software NIC of process %d through %s",
                             sn_node_pid(node), path);
    for (const struct dirent *entry; fd < 0 && (entry = readdir(directory));) {
        if (leads_to_segment(dirfd(directory), entry->d_name, node))
            fd = (int)strtol(entry->d_name, NULL, 10);
        else
            denied |= errno == EACCES;
    }
    closedir(directory);

    if (fd >= 0)
        return fd;
    if (denied)
        return tw_fail(error, EACCES,
                       "the kernel hides the software NIC of process %d: it has another user or "
                       "user namespace, or is not dumpable",
                       sn_node_pid(node));
    return tw_fail(error, ENOENT, "process %d has no such software NIC: it has closed it or exited",
                   sn_node_pid(node));
}

static int check_header(const struct sn_segment *segment, uint32_t node, struct tw_error *error)
{
    const struct sn_header *header = segment->header;
    const uint32_t version = atomic_load(&header->version);

    if (version != SN_LAYOUT_VERSION)
        return tw_fail(error, EPROTO,
                       "the software NIC of process %d has version %u; this one has %u",
                       sn_node_pid(node), version, SN_LAYOUT_VERSION);
    if (header->lane_count <= SN_SHARED_LANES || header->lane_count > SN_MAX_LANES ||
        segment_size(header->lane_count, header->list_slots) != segment->size)
        return tw_fail(error, EPROTO, "the software NIC of process %d is damaged",
                       sn_node_pid(node));
    return 0;
}

static int map_foreign(struct sn_segment *segment, uint32_t node, int fd, struct tw_error *error)
{
    struct stat status;

    if (fstat(fd, &status) || (size_t)status.st_size < sizeof(struct sn_header))
        return tw_fail(error, EPROTO, "the software NIC of process %d is not ready",
                       sn_node_pid(node));
    segment->size = status.st_size;
    return map(segment, fd, error);
}

static int attach(struct sn_segment *segment, uint32_t node, int likely_fd, struct tw_error *error)
{
    char path[PATH_SIZE];

    segment->fd = leads_to_segment(AT_FDCWD, descriptor_path(path, node, likely_fd), node)
                      ? likely_fd
                      : find_descriptor(node, error);
    if (segment->fd < 0)
        return -1;
    const int fd = open(descriptor_path(path, node, segment->fd), O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return tw_fail_errno(error, "cannot open the software NIC of process %d",
                             sn_node_pid(node));
    const int failed = map_foreign(segment, node, fd, error);
    close(fd);
    if (failed)
        return -1;

    if (check_header(segment, node, error)) {
        sn_segment_detach(segment);
        return -1;
    }
    return 0;
}

int sn_segment_attach(struct sn_segment *segment, uint32_t node, int likely_fd,
                      struct tw_error *error)
{
    int failed = attach(segment, node, likely_fd, error);

    if (failed && error->code == EMFILE && spare_release()) {
        failed = attach(segment, node, likely_fd, error);
        spare_keep();
    }
    return failed;
}

void sn_segment_detach(struct sn_segment *segment)
{
    munmap(segment->header, segment->size);
}

bool sn_segment_is_live(const struct sn_segment *segment)
{
    const uint64_t identity = segment->header->identity;
    char path[PATH_SIZE];
    struct stat status;

    if (atomic_load(&segment->header->closed))
        return false;
    /* A zombie has no descriptors, and a new process with the same id has other ones. */
    if (stat(descriptor_path(path, sn_identity_node(identity), segment->fd), &status))
        return errno == ENOMEM;
    return (uint32_t)status.st_ino == (uint32_t)identity;
}

/* False if the descriptor could not be opened. */
static bool write_wake_up(struct sn_header *header)
{
    uint32_t arming = atomic_load(&header->armed);
    char path[PATH_SIZE];
    struct stat status;

    /* Opened for each wake-up, so that peers cost no descriptors; read-write, so no SIGPIPE. */
    const int fd = open(descriptor_path(path, sn_identity_node(header->identity), header->wake_fd),
                        O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return false;
    /* The byte comes first: a waker that stops between the two must not silence the others. */
    if (fstat(fd, &status) == 0 && status.st_ino == header->wake_inode &&
        (write(fd, "", 1) == 1 || errno == EAGAIN))
        atomic_compare_exchange_strong(&header->armed, &arming, 0);
    close(fd);
    return true;
}

TW_COLD void sn_segment_wake_armed(struct sn_header *header)
{
    if (write_wake_up(header) || errno != EMFILE || !spare_release())
        return;
    write_wake_up(header);
    spare_keep();
}
