/* SPDX-License-Identifier: BSD-3-Clause */
/* The latest announcement of each sender. */

#include "dct/directory.h"

#include <search.h>
#include <stdlib.h>

struct record {
    struct tw_dc_address sender;
    struct tw_dc_request_name request;
    uint64_t order; /* of arrival */
};

struct search {
    __be32 number;
    struct tw_dc_request_name request;
    const struct record *newest;
};

static int compare_senders(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct tw_dc_address));
}

bool tw_dc_directory_add(struct tw_dc_directory *directory,
                         const struct tw_dc_announcement *announcement)
{
    struct record *entry = malloc(sizeof(*entry));

    if (!entry)
        return false;
    *entry =
        (struct record){announcement->sender, announcement->request, directory->announcements++};

    struct record **kept = tsearch(entry, &directory->root, compare_senders);

    if (kept && *kept == entry)
        return true;
    if (kept)
        **kept = *entry;
    free(entry);
    return kept != NULL;
}

static void consider(const void *node, TW_UNUSED VISIT visit, void *argument)
{
    const struct record *entry = *(const struct record *const *)node;
    struct search *search = argument;

    if (entry->sender.number == search->number &&
        memcmp(&entry->request, &search->request, sizeof(entry->request)) == 0 &&
        (!search->newest || entry->order > search->newest->order))
        search->newest = entry;
}

const struct tw_dc_address *tw_dc_directory_find(const struct tw_dc_directory *directory,
                                                 __be32 number,
                                                 const struct tw_rndv_request *request)
{
    struct search search = {number, tw_dc_request_name(request), NULL};

    twalk_r(directory->root, consider, &search);
    return search.newest ? &search.newest->sender : NULL;
}

void tw_dc_directory_destroy(struct tw_dc_directory *directory)
{
    tdestroy(directory->root, free);
}
