/* SPDX-License-Identifier: BSD-3-Clause */
/* Frames into a pcap file, for tshark and its kin. */

#include "softnic/mlx4/capture.h"

#include "softnic/node.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define PCAP_NANOSECONDS 0xa1b23c4d
#define PCAP_ETHERNET    1

struct pcap_header {
    uint32_t magic;
    uint16_t major;
    uint16_t minor;
    uint32_t reserved[2];
    uint32_t longest_frame;
    uint32_t link_type;
};

struct pcap_record {
    uint32_t seconds;
    uint32_t nanoseconds;
    uint32_t saved_length;
    uint32_t length;
};

int sn_mlx4_capture_open(const char *directory, uint32_t node, struct tw_error *error)
{
    static const struct pcap_header header = {PCAP_NANOSECONDS, 2, 4, {0}, UINT16_MAX,
                                              PCAP_ETHERNET};
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/mlx4-%d-%u.pcap", directory, getpid(), node);
    /* The frames hold the program's data and keys. */
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && write(fd, &header, sizeof(header)) == sizeof(header))
        return fd;
    tw_error_set_errno(error, "cannot capture frames in %.200s", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

void sn_mlx4_capture_write(int fd, const uint8_t *frame, uint32_t length)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    struct pcap_record record = {now.tv_sec, now.tv_nsec, length, length};
    const struct iovec parts[] = {{&record, sizeof(record)}, {(void *)frame, length}};
    /* A full disk cuts the capture short, which its readers report; the traffic goes on. */
    (void)!writev(fd, parts, 2);
}
