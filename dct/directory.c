/* SPDX-License-Identifier: BSD-3-Clause */
/* A search tree of DC addresses, by key and number. */

#include "dct/directory.h"

#include <search.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct tw_dc_address, location));
}

bool tw_dc_directory_add(struct tw_dc_directory *directory, const struct tw_dc_address *address)
{
    struct tw_dc_address *entry = malloc(sizeof(*entry));

    if (!entry)
        return false;
    *entry = *address;

    struct tw_dc_address **kept = tsearch(entry, &directory->root, compare);

    if (!kept || *kept != entry)
        free(entry);
    return kept != NULL;
}

bool tw_dc_directory_locate(const struct tw_dc_directory *directory, struct tw_dc_address *address)
{
    struct tw_dc_address **entry = tfind(address, &directory->root, compare);

    if (entry)
        address->location = (*entry)->location;
    return entry != NULL;
}

void tw_dc_directory_destroy(struct tw_dc_directory *directory)
{
    tdestroy(directory->root, free);
}
