/* SPDX-License-Identifier: BSD-3-Clause */
/* Settings work as people type them, and a bad one is named. */

#include "cases.h"
#include "uct/iface.h"

#include <stdlib.h>

static void longest_message_is_16k(struct tw_node *node)
{
    size_t largest = node->attr.cap.am.max_bcopy;

    tw_require(largest > 16384 - 256 && largest <= 16384);
    tw_node_send(node, TW_AM_BCOPY, 1, largest);
    tw_require(tw_pattern_holds(tw_node_take(node, TW_ARRIVED_AM)->data, largest, 1));
}

static size_t piece_once_asked_for(struct tw_node *node)
{
    uct_iface_attr_t attr;

    tw_iface_md(node->uct.iface)->rules.packs_in_pieces = true;
    tw_require(uct_iface_query(node->uct.iface, &attr) == UCS_OK);
    tw_require(attr.cap.tag.eager.max_short == node->attr.cap.tag.eager.max_short);
    return attr.cap.am.max_bcopy;
}

/* With shorter ones, a send would wait for its receive where it does not under plain mpirun. */
static void pieces_are_as_long_as_on_sm(struct tw_node *node)
{
    tw_require(piece_once_asked_for(node) == tw_min(8256, node->attr.cap.am.max_bcopy));
}

static void pieces_keep_a_chosen_size(struct tw_node *node)
{
    tw_require(piece_once_asked_for(node) == node->attr.cap.am.max_bcopy);
}

/* UCP stops for a component that cannot list its domains. */
static void bad_device_fails_the_listing(struct tw_node *node)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT};

    setenv("UCX_TAGWIRE_DEVICE", "soft-nothing", true);
    tw_require(uct_component_query(node->uct.component, &attr) != UCS_OK);
}

static void nothing(struct tw_node *node TW_UNUSED)
{
}

#define REFUSED(setting, text)                                                                     \
    {                                                                                              \
        .trial = {.name = "refused", .scenario = nothing, .settings = (setting)},                  \
        .prints = (text), .fails_to_open = true                                                    \
    }

const struct tw_case tw_setting_cases[] = {
    TW_CASE(longest_message_is_16k, .settings = "SEG_SIZE=16384"),
    TW_CASE(longest_message_is_16k, .settings = "SEG_SIZE=16k;WINDOW= 1K"),
    TW_CASE(longest_message_is_16k, .settings = "SEG_SIZE= 16 KiB ;STATS= True ", .proof = "am"),
    TW_CASE(longest_message_is_16k, .settings = "SEG_SIZE=16KB;DEVICE= Soft-MLX5 "),
    TW_CASE(pieces_are_as_long_as_on_sm),
    TW_CASE(pieces_keep_a_chosen_size, .settings = "SEG_SIZE=16k"),
    TW_CASE_PRINTING(bad_device_fails_the_listing, "soft-mlx5"),
    REFUSED("DEVICE=soft-nothing", "soft-mlx5"),
    REFUSED("STATS=maybe", "UCX_TAGWIRE_STATS=\"maybe\" is not valid: use y or n"),
    REFUSED("WINDOW=12x", "UCX_TAGWIRE_WINDOW=\"12x\" is not valid"),
    REFUSED("WINDOW=1 2", "UCX_TAGWIRE_WINDOW=\"1 2\" is not valid"),
    REFUSED("SEG_SIZE=16kbx", "UCX_TAGWIRE_SEG_SIZE=\"16kbx\" is not valid"),
    REFUSED("WINDOW=-1", "UCX_TAGWIRE_WINDOW=\"-1\" is not valid"),
    REFUSED("WINDOW=", "UCX_TAGWIRE_WINDOW=\"\" is not valid"),
    REFUSED("WINDOW=4294967297", "UCX_TAGWIRE_WINDOW=\"4294967297\" is not valid"),
    REFUSED("SEG_SIZE=17179869185G", "UCX_TAGWIRE_SEG_SIZE=\"17179869185G\" is not valid"),
    REFUSED("STORES=slow", "UCX_TAGWIRE_STORES=\"slow\" is not valid: use auto, cached"),
    REFUSED("COPY=twice", "UCX_TAGWIRE_COPY=\"twice\" is not valid: use auto, staged"),
    REFUSED("WINDOW=0", "UCX_TAGWIRE_WINDOW"),
    REFUSED("NUM_DCI=0", "UCX_TAGWIRE_NUM_DCI"),
    REFUSED("SEG_SIZE=1", "UCX_TAGWIRE_SEG_SIZE"),
    {.trial = {0}},
};
