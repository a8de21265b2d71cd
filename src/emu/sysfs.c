/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The device's sysfs attributes that depend on settings or on the process. make-sysfs has the rest.
 */
#include "emu/device.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each writes the attribute's text, or is false if the installed tree is right. */
static bool print_first_pkey(int fd)
{
    return tw_emu_port_pkeys() > 1 && dprintf(fd, "0x7fff\n");
}

static bool print_second_pkey(int fd)
{
    return tw_emu_port_pkeys() > 1 && dprintf(fd, "0x8001\n");
}

static bool print_traffic_class(int fd)
{
    return tw_emu_has_quirk(TW_EMU_LOSSLESS_CLASS) &&
           dprintf(fd, "Global tclass=%d\n", TW_EMU_TRAFFIC_CLASS);
}

static bool print_gid_type(int fd)
{
    return tw_emu_has_quirk(TW_EMU_ROCE_V1) && dprintf(fd, "IB/RoCE v1\n");
}

static bool print_lid(int fd)
{
    return dprintf(fd, "%#x\n", tw_emu_port_is_ethernet() ? 0 : tw_emu.lid);
}

static bool print_link_layer(int fd)
{
    return dprintf(fd, "%s\n", tw_emu_port_is_ethernet() ? "Ethernet" : "InfiniBand");
}

static bool print_gid(int fd)
{
    uint8_t gid[16];

    tw_emu_port_gid(gid);
    for (size_t i = 0; i < sizeof(gid); i += 2)
        dprintf(fd, "%02x%02x%c", gid[i], gid[i + 1], i + 2 < sizeof(gid) ? ':' : '\n');
    return true;
}

static const struct attribute {
    const char *name;
    bool (*print)(int fd);
} attributes[] = {
    {"/ports/1/lid", print_lid},
    {"/ports/1/sm_lid", print_lid},
    {"/ports/1/link_layer", print_link_layer},
    {"/ports/1/gids/0", print_gid},
    {"/ports/1/gid_attrs/types/0", print_gid_type},
    {"/ports/1/pkeys/0", print_first_pkey},
    {"/ports/1/pkeys/1", print_second_pkey},
    {"/tc/1/traffic_class", print_traffic_class},
};

static int attribute_open(const struct attribute *attribute)
{
    const int fd = tw_emu_device_start() ? -1 : memfd_create("tagwire-sysfs", MFD_CLOEXEC);

    if (fd < 0 || (attribute->print(fd) && lseek(fd, 0, SEEK_SET) == 0))
        return fd;
    close(fd);
    return -1;
}

int tw_emu_sysfs_open(const char *path)
{
    static const char class[] = "/class/infiniband/";
    const char *device = strstr(path, class);
    const char *name = device ? strchr(device + strlen(class), '/') : NULL;
    int fd = -1;

    for (size_t i = 0; name && i < TW_COUNT(attributes); i++) {
        if (strcmp(name, attributes[i].name) == 0) {
            tw_emu_lock();
            fd = attribute_open(&attributes[i]);
            tw_emu_unlock();
        }
    }
    return fd;
}
