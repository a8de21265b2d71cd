/* SPDX-License-Identifier: BSD-3-Clause */
/* Generic datatypes in receives that UCP gets late. */
#include "front/datatype.h"

#include "tm/key_table.h"

#include <pthread.h>
#include <stdlib.h>

struct datatype {
    struct tw_key_node node;
    ucp_generic_dt_ops_t ops;
    void *context;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tw_key_table datatypes;
static ucp_datatype_t resumed;            /* its buffer is a struct tw_front_unpacking */
static volatile uintptr_t resumed_memory; /* without the class in its low bits, for leak checkers */

static void *resume(void *context TW_UNUSED, void *buffer, size_t count TW_UNUSED)
{
    return buffer;
}

static size_t packed_size(void *state)
{
    const struct tw_front_unpacking *unpacking = state;

    return unpacking->ops->packed_size(unpacking->state);
}

static ucs_status_t unpack(void *state, size_t offset, const void *source, size_t length)
{
    const struct tw_front_unpacking *unpacking = state;

    return unpacking->ops->unpack(unpacking->state, offset, source, length);
}

void tw_front_unpacking_finish(void *state)
{
    struct tw_front_unpacking *unpacking = state;
    const ucp_generic_dt_ops_t *ops = unpacking->ops;

    unpacking->ops = NULL;
    ops->finish(unpacking->state);
}

/* Under the lock. */
static bool prepare(__typeof__(ucp_dt_create_generic) *create)
{
    static const ucp_generic_dt_ops_t ops = {.start_unpack = resume,
                                             .packed_size = packed_size,
                                             .unpack = unpack,
                                             .finish = tw_front_unpacking_finish};

    if (!resumed && create(&ops, NULL, &resumed) != UCS_OK)
        return false;
    resumed_memory = resumed & ~(uintptr_t)UCP_DATATYPE_CLASS_MASK;
    return datatypes.buckets || tw_key_table_init(&datatypes);
}

static struct datatype *find(ucp_datatype_t datatype)
{
    return datatypes.buckets
               ? (struct datatype *)tw_key_table_oldest(&datatypes, datatype, UINT64_MAX)
               : NULL;
}

bool tw_front_datatype_add(ucp_datatype_t datatype, const ucp_generic_dt_ops_t *ops, void *context,
                           __typeof__(ucp_dt_create_generic) *create)
{
    pthread_mutex_lock(&lock);

    struct datatype *added = prepare(create) ? malloc(sizeof(*added)) : NULL;

    if (added) {
        *added = (struct datatype){{.tag = datatype, .mask = UINT64_MAX}, *ops, context};
        tw_key_table_insert(&datatypes, &added->node);
    }
    pthread_mutex_unlock(&lock);
    return added != NULL;
}

void tw_front_datatype_remove(ucp_datatype_t datatype)
{
    pthread_mutex_lock(&lock);

    struct datatype *found = find(datatype);

    if (found)
        tw_key_table_remove(&datatypes, &found->node);
    pthread_mutex_unlock(&lock);
    free(found);
}

void tw_front_unpacking_start(struct tw_front_unpacking *unpacking, void **buffer, size_t count,
                              ucp_datatype_t *datatype)
{
    pthread_mutex_lock(&lock);
    const struct datatype *found = find(*datatype);
    pthread_mutex_unlock(&lock);

    /* One that was made through dlsym on libucp is left to UCP. */
    if (!found)
        return;
    unpacking->ops = &found->ops;
    unpacking->state = found->ops.start_unpack(found->context, *buffer, count);
    *buffer = unpacking;
    *datatype = resumed;
}
