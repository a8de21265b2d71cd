/* SPDX-License-Identifier: BSD-3-Clause */
/* Generic datatypes that are started before UCP gets them. */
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

enum direction {
    RECEIVING,
    SENDING,
    DIRECTIONS
};

static ucp_datatype_t resumed[DIRECTIONS]; /* their buffer is a struct tw_front_started */
static volatile uintptr_t
    resumed_memory[DIRECTIONS]; /* without the class in its low bits, for leak checkers */

static void *resume(void *context TW_UNUSED, void *buffer, size_t count TW_UNUSED)
{
    return buffer;
}

static size_t packed_size(void *state)
{
    const struct tw_front_started *unpacking = state;

    return unpacking->ops->packed_size(unpacking->state);
}

static ucs_status_t unpack(void *state, size_t offset, const void *source, size_t length)
{
    const struct tw_front_started *unpacking = state;

    return unpacking->ops->unpack(unpacking->state, offset, source, length);
}

void tw_front_unpacking_finish(void *state)
{
    struct tw_front_started *unpacking = state;
    const ucp_generic_dt_ops_t *ops = unpacking->ops;

    unpacking->ops = NULL;
    ops->finish(unpacking->state);
}

static void *resume_packing(void *context TW_UNUSED, const void *buffer, size_t count TW_UNUSED)
{
    return (void *)buffer;
}

static size_t pack(void *state, size_t offset, void *to, size_t most)
{
    const struct tw_front_started *packing = state;

    return packing->ops->pack(packing->state, offset, to, most);
}

static void finish_packing(void *state)
{
    tw_front_unpacking_finish(state);
    free(state);
}

/* Under the lock. */
static bool prepare(__typeof__(ucp_dt_create_generic) *create)
{
    static const ucp_generic_dt_ops_t ops[] = {
        [RECEIVING] = {.start_unpack = resume,
                       .packed_size = packed_size,
                       .unpack = unpack,
                       .finish = tw_front_unpacking_finish},
        [SENDING] = {.start_pack = resume_packing,
                     .packed_size = packed_size,
                     .pack = pack,
                     .finish = finish_packing},
    };

    for (enum direction way = RECEIVING; way < DIRECTIONS; way++) {
        if (!resumed[way] && create(&ops[way], NULL, &resumed[way]) != UCS_OK)
            return false;
        resumed_memory[way] = resumed[way] & ~(uintptr_t)UCP_DATATYPE_CLASS_MASK;
    }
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

static const struct datatype *look_up(ucp_datatype_t datatype)
{
    pthread_mutex_lock(&lock);
    const struct datatype *found = find(datatype);
    pthread_mutex_unlock(&lock);
    return found;
}

size_t tw_front_measure_send(const void **buffer, size_t count, ucp_request_param_t *param)
{
    if (tw_front_datatype_class(param) == UCP_DATATYPE_CONTIG)
        return count * (tw_front_datatype_of(param) >> UCP_DATATYPE_SHIFT);

    const struct datatype *found = look_up(param->datatype);
    struct tw_front_started *packing = found ? malloc(sizeof(*packing)) : NULL;

    if (!packing)
        return 0;
    *packing = (struct tw_front_started){&found->ops,
                                         found->ops.start_pack(found->context, *buffer, count)};
    *buffer = packing;
    param->datatype = resumed[SENDING];
    return packed_size(packing);
}

void tw_front_unpacking_start(struct tw_front_started *unpacking, void **buffer, size_t count,
                              ucp_datatype_t *datatype)
{
    const struct datatype *found = look_up(*datatype);

    /* One that was made through dlsym on libucp is left to UCP. */
    if (!found)
        return;
    unpacking->ops = &found->ops;
    unpacking->state = found->ops.start_unpack(found->context, *buffer, count);
    *buffer = unpacking;
    *datatype = resumed[RECEIVING];
}
