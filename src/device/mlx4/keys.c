/* SPDX-License-Identifier: BSD-3-Clause */
/* Remote keys in software: raw Ethernet has no RDMA, so the host checks what a NIC would. */

#include "device/mlx4/mlx4.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <ucs/datastruct/khash.h>

struct key {
    struct tw_mr mr;
    struct tw_mr *below;
    uint64_t address;
    uint64_t length;
    unsigned access;
    struct key *next; /* with the same local key, which a registration cache may give */
};

KHASH_MAP_INIT_INT(keys, struct key *)

static struct tw_mlx4_keys *keys_of(struct tw_device *device)
{
    return &tw_container_of(device, struct tw_mlx4_device, base)->keys;
}

/* A random key, so that neither a stale one nor a guess names a range. */
static bool add_remote(struct tw_mlx4_keys *keys, struct key *key)
{
    khash_t(keys) *table = keys->by_rkey;
    khiter_t place;
    int result;

    do {
        if (keys->random_left == 0) {
            if (getentropy(keys->random, sizeof(keys->random)))
                return false;
            keys->random_left = TW_COUNT(keys->random);
        }
        key->mr.rkey = keys->random[--keys->random_left];
        place = kh_put(keys, table, key->mr.rkey, &result);
    } while (result == UCS_KH_PUT_KEY_PRESENT);
    if (result != UCS_KH_PUT_FAILED)
        kh_value(table, place) = key;
    return result != UCS_KH_PUT_FAILED;
}

static bool add_local(struct tw_mlx4_keys *keys, struct key *key)
{
    khash_t(keys) *table = keys->by_lkey;
    int result;
    const khiter_t place = kh_put(keys, table, key->mr.lkey, &result);

    if (result == UCS_KH_PUT_FAILED)
        return false;
    key->next = result == UCS_KH_PUT_KEY_PRESENT ? kh_value(table, place) : NULL;
    kh_value(table, place) = key;
    return true;
}

static void remove_local(struct tw_mlx4_keys *keys, const struct key *key)
{
    khash_t(keys) *table = keys->by_lkey;
    const khiter_t place = kh_get(keys, table, key->mr.lkey);
    struct key **at = &kh_value(table, place);

    while (*at != key)
        at = &(*at)->next;
    *at = key->next;
    if (!kh_value(table, place))
        kh_del(keys, table, place);
}

static bool insert(struct tw_mlx4_keys *keys, struct key *key)
{
    pthread_mutex_lock(&keys->lock);
    bool is_added = add_local(keys, key);
    if (is_added && !(is_added = add_remote(keys, key)))
        remove_local(keys, key);
    pthread_mutex_unlock(&keys->lock);
    return is_added;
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
        *key = (struct key){{.lkey = below->lkey}, below, (uintptr_t)address, length, access, NULL};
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
    kh_del(keys, keys->by_rkey, kh_get(keys, keys->by_rkey, mr->rkey));
    remove_local(keys, key);
    pthread_mutex_unlock(&keys->lock);
    keys->below->deregister_memory(device, key->below);
    free(key);
}

static void close_device(struct tw_device *device)
{
    struct tw_mlx4_keys *keys = keys_of(device);

    kh_destroy(keys, keys->by_rkey);
    kh_destroy(keys, keys->by_lkey);
    keys->below->close(device);
}

int tw_mlx4_keys_init(struct tw_mlx4_device *device, struct tw_error *error)
{
    struct tw_mlx4_keys *keys = &device->keys;

    *keys = (struct tw_mlx4_keys){
        .ops = *device->base.ops, .below = device->base.ops, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!(keys->by_rkey = kh_init(keys)) || !(keys->by_lkey = kh_init(keys))) {
        kh_destroy(keys, keys->by_rkey);
        return tw_fail(error, ENOMEM, "cannot allocate the tables of keys");
    }
    keys->ops.register_memory = register_memory;
    keys->ops.deregister_memory = deregister_memory;
    keys->ops.allocate_memory = NULL; /* the host serves every request, wherever its memory lies */
    keys->ops.close = close_device;
    device->base.ops = &keys->ops;
    return 0;
}

static const struct key *find(const khash_t(keys) * table, uint32_t number)
{
    const khiter_t place = kh_get(keys, table, number);

    return place == kh_end(table) ? NULL : kh_value(table, place);
}

static bool grants(const struct key *key, uint64_t address, uint64_t length, unsigned access)
{
    const uint64_t offset = address - key->address;

    return (key->access & access) == access && offset <= key->length &&
           length <= key->length - offset;
}

bool tw_mlx4_keys_acquire(struct tw_mlx4_keys *keys, uint32_t rkey, uint64_t address,
                          uint64_t length, unsigned access, uint32_t *lkey)
{
    pthread_mutex_lock(&keys->lock);
    const struct key *key = find(keys->by_rkey, rkey);
    if (key && grants(key, address, length, access)) {
        *lkey = key->mr.lkey;
        return true;
    }
    pthread_mutex_unlock(&keys->lock);
    return false;
}

bool tw_mlx4_keys_acquire_local(struct tw_mlx4_keys *keys, uint32_t lkey, uint64_t address,
                                uint64_t length)
{
    pthread_mutex_lock(&keys->lock);
    for (const struct key *key = find(keys->by_lkey, lkey); key; key = key->next)
        if (grants(key, address, length, IBV_ACCESS_LOCAL_WRITE))
            return true;
    pthread_mutex_unlock(&keys->lock);
    return false;
}

void tw_mlx4_keys_release(struct tw_mlx4_keys *keys)
{
    pthread_mutex_unlock(&keys->lock);
}
