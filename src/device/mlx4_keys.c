/* SPDX-License-Identifier: BSD-3-Clause */
/* Remote keys in software: raw Ethernet has no RDMA, so the host checks what a NIC would. */

#include "device/mlx4.h"

#include <stdlib.h>
#include <sys/random.h>
#include <ucs/datastruct/khash.h>

struct key {
    struct tw_mr mr;
    struct tw_mr *below;
    uint64_t address;
    uint64_t length;
    unsigned access;
};

KHASH_MAP_INIT_INT(keys, struct key *)

static struct tw_mlx4_keys *keys_of(struct tw_device *device)
{
    return &tw_container_of(device, struct tw_mlx4_device, base)->keys;
}

/* A random key, so that a stale one almost never names a new range. */
static bool insert(struct tw_mlx4_keys *keys, struct key *key)
{
    khash_t(keys) *table = keys->table;
    khiter_t place;
    int result;

    pthread_mutex_lock(&keys->lock);
    do {
        key->mr.rkey = (uint32_t)jrand48(keys->random);
        place = kh_put(keys, table, key->mr.rkey, &result);
    } while (result == UCS_KH_PUT_KEY_PRESENT);
    if (result != UCS_KH_PUT_FAILED)
        kh_value(table, place) = key;
    pthread_mutex_unlock(&keys->lock);
    return result != UCS_KH_PUT_FAILED;
}

static struct tw_mr *register_memory(struct tw_device *device, void *address, size_t length,
                                     unsigned access, struct tw_error *error)
{
    struct tw_mlx4_keys *keys = keys_of(device);
    struct tw_mr *below = keys->below->register_memory(device, address, length, access, error);

    if (!below)
        return NULL;
    struct key *key = malloc(sizeof(*key));
    if (key) {
        *key = (struct key){{.lkey = below->lkey}, below, (uintptr_t)address, length, access};
        if (insert(keys, key))
            return &key->mr;
    }
    tw_error_set_errno(error, "cannot allocate a remote key");
    keys->below->deregister_memory(device, below);
    free(key);
    return NULL;
}

static void deregister_memory(struct tw_device *device, struct tw_mr *mr)
{
    struct tw_mlx4_keys *keys = keys_of(device);
    struct key *key = tw_container_of(mr, struct key, mr);

    pthread_mutex_lock(&keys->lock);
    kh_del(keys, keys->table, kh_get(keys, keys->table, mr->rkey));
    pthread_mutex_unlock(&keys->lock);
    keys->below->deregister_memory(device, key->below);
    free(key);
}

static void close_device(struct tw_device *device)
{
    struct tw_mlx4_keys *keys = keys_of(device);

    kh_destroy(keys, keys->table);
    keys->below->close(device);
}

int tw_mlx4_keys_init(struct tw_mlx4_device *device, struct tw_error *error)
{
    struct tw_mlx4_keys *keys = &device->keys;

    *keys = (struct tw_mlx4_keys){
        .ops = *device->base.ops, .below = device->base.ops, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (getentropy(keys->random, sizeof(keys->random)) || !(keys->table = kh_init(keys)))
        return tw_fail_errno(error, "cannot create the table of remote keys");
    keys->ops.register_memory = register_memory;
    keys->ops.deregister_memory = deregister_memory;
    keys->ops.close = close_device;
    device->base.ops = &keys->ops;
    return 0;
}

bool tw_mlx4_keys_acquire(struct tw_mlx4_keys *keys, uint32_t rkey, uint64_t address,
                          uint64_t length, unsigned access, uint32_t *lkey)
{
    khash_t(keys) *table = keys->table;

    pthread_mutex_lock(&keys->lock);
    const khiter_t place = kh_get(keys, table, rkey);
    if (place != kh_end(table)) {
        const struct key *key = kh_value(table, place);
        const uint64_t offset = address - key->address;

        *lkey = key->mr.lkey;
        if ((key->access & access) == access && offset <= key->length &&
            length <= key->length - offset)
            return true;
    }
    pthread_mutex_unlock(&keys->lock);
    return false;
}

void tw_mlx4_keys_release(struct tw_mlx4_keys *keys)
{
    pthread_mutex_unlock(&keys->lock);
}
