/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The processes of an emulated host share a MAC address, so a frame for it must find the process
 * whose steering rule names its destination port.
 *
 * Each rule is advertised by a lock on the file of the IPC namespace, which all that can reach each
 * other have in common. The lock starts at the host and port, and its length is the process's node.
 * It ends with the process, so there is nothing to clean up.
 */
#include "emu/mlx4/mlx4.h"

#include "softnic/mlx4/parse.h"

#include <fcntl.h>
#include <unistd.h>

#define BOARD    "/proc/self/ns/ipc"
#define ANY_PORT 0

static struct flock notice(short type, uint32_t host, __be16 port, uint32_t length)
{
    return (struct flock){.l_type = type,
                          .l_start = ((off_t)host << 16 | port) << (SN_NODE_BITS + 1),
                          .l_len = length};
}

int tw_emu_mlx4_rule_advertise(const struct sn_mlx4_rule *rule)
{
    const __be16 port =
        rule->mask.destination_port == UINT16_MAX ? rule->value.destination_port : ANY_PORT;
    const struct flock lock = notice(F_RDLCK, tw_emu.settings.host, port, tw_emu.port->node);
    const int fd = open(BOARD, O_RDONLY | O_CLOEXEC);

    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) == 0)
        return fd;
    close(fd);
    return -1;
}

static uint32_t find_advertiser(uint32_t host, __be16 port)
{
    static int board = -1;
    struct flock lock = notice(F_WRLCK, host, port, 1);

    if (board < 0)
        board = open(BOARD, O_RDONLY | O_CLOEXEC);
    return fcntl(board, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_len : 0;
}

uint32_t tw_emu_mlx4_locate(const struct sn_mlx4_frame *frame)
{
    const uint32_t address = sn_mlx4_mac_node(frame->bytes);
    const struct sn_mlx4_layers layers = sn_mlx4_parse(frame->bytes, frame->length);
    __be16 port = ANY_PORT;

    if (address < SN_FIRST_HOST || address >= SN_FIRST_HOST + SN_HOSTS)
        return address;
    if (layers.protocol)
        memcpy(&port, frame->bytes + layers.segment + sizeof(port), sizeof(port));
    return find_advertiser(address, port) ?: find_advertiser(address, ANY_PORT);
}
