/* SPDX-License-Identifier: BSD-3-Clause */
/* Registers memory, through the cache where it serves. */

#include "device/verbs.h"

#include <stdlib.h>

/* The kernel refuses an empty range, so all share this key, which no WQE ever uses. */
static struct tw_mr empty_range;

int tw_verbs_pin(struct tw_verbs_nic *nic, void *address, size_t length, unsigned access,
                 struct tw_verbs_key *key)
{
    if (nic->family->pin)
        return nic->family->pin(&nic->device, address, length, access, key);
    key->verbs = ibv_reg_mr(nic->pd, address, length, access);
    if (!key->verbs)
        return -1;
    key->mr = (struct tw_mr){.lkey = key->verbs->lkey, .rkey = key->verbs->rkey};
    return 0;
}

void tw_verbs_unpin(struct tw_verbs_nic *nic, struct tw_verbs_key *key)
{
    if (nic->family->unpin)
        nic->family->unpin(&nic->device, key);
    else
        ibv_dereg_mr(key->verbs);
}

struct tw_mr *tw_verbs_register(struct tw_device *device, void *address, size_t length,
                                unsigned access, struct tw_error *error)
{
    struct tw_verbs_nic *nic = tw_verbs_nic_of(device);

    if (length == 0)
        return &empty_range;

    struct tw_verbs_key *key = tw_verbs_cache_get(nic, address, length, access);

    if (key)
        return &key->mr;

    /* The cache does not say why it failed, and may repeat an old failure. So ask the kernel. */
    key = calloc(1, sizeof(*key));
    if (key && tw_verbs_pin(nic, address, length, access, key) == 0)
        return &key->mr;
    tw_error_set_pinning(error, "cannot register %zu bytes at %p with %s", length, address,
                         device->name);
    free(key);
    return NULL;
}

void tw_verbs_deregister(struct tw_device *device, struct tw_mr *mr)
{
    if (mr == &empty_range)
        return;

    struct tw_verbs_nic *nic = tw_verbs_nic_of(device);
    struct tw_verbs_key *key = tw_container_of(mr, struct tw_verbs_key, mr);

    if (key->cache) {
        tw_verbs_cache_put(key);
        return;
    }
    tw_verbs_unpin(nic, key);
    free(key);
}

void tw_verbs_memory_describe(const struct tw_verbs_nic *nic, FILE *out)
{
    const size_t limit = tw_locked_memory_limit();

    if (limit == SIZE_MAX)
        fprintf(out, "  locked-memory limit: none\n");
    else
        fprintf(out, "  locked-memory limit: %zu KiB\n", limit / 1024);
    fprintf(out, "  registration cache: %s\n",
            nic->caches[0].regions ? "UCX's" : "none, because UCX's memory hooks are off");
}
