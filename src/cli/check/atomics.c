/* SPDX-License-Identifier: BSD-3-Clause */
/* The scenario for atomic operations. */

#include "base/compiler.h"
#include "cli/check/buffer.h"
#include "cli/check/features.h"

#include <string.h>

/* Rank 0's view of one of rank 1's words. */
struct word {
    struct tw_node *node;
    struct tw_remote remote;
    size_t size;
    uint64_t value;
};

struct reply {
    uct_completion_t completion;
    bool done;
    uint32_t value32;
    uint64_t value64;
};

static void on_reply(uct_completion_t *completion)
{
    tw_container_of(completion, struct reply, completion)->done = true;
}

static uint64_t narrow(const struct word *word, uint64_t value)
{
    return word->size == sizeof(uint32_t) ? (uint32_t)value : value;
}

static uint64_t result_of(uct_atomic_op_t op, uint64_t old, uint64_t operand, uint64_t compare)
{
    switch (op) {
    case UCT_ATOMIC_OP_ADD:
        return old + operand;
    case UCT_ATOMIC_OP_AND:
        return old & operand;
    case UCT_ATOMIC_OP_OR:
        return old | operand;
    case UCT_ATOMIC_OP_XOR:
        return old ^ operand;
    default:
        return op == UCT_ATOMIC_OP_SWAP || old == compare ? operand : old;
    }
}

/* Without a REPLY, the operation fetches nothing. */
static ucs_status_t call(const struct word *word, uct_atomic_op_t op, uint64_t operand,
                         uint64_t compare, struct reply *reply)
{
    uct_ep_h ep = word->node->ep;
    uint64_t address = word->remote.address;
    uct_rkey_t rkey = word->remote.rkey;
    bool wide = word->size == sizeof(uint64_t);

    if (!reply)
        return wide ? uct_ep_atomic64_post(ep, op, operand, address, rkey)
                    : uct_ep_atomic32_post(ep, op, operand, address, rkey);
    if (op == UCT_ATOMIC_OP_CSWAP)
        return wide ? uct_ep_atomic_cswap64(ep, compare, operand, address, rkey, &reply->value64,
                                            &reply->completion)
                    : uct_ep_atomic_cswap32(ep, compare, operand, address, rkey, &reply->value32,
                                            &reply->completion);
    return wide ? uct_ep_atomic64_fetch(ep, op, operand, &reply->value64, address, rkey,
                                        &reply->completion)
                : uct_ep_atomic32_fetch(ep, op, operand, &reply->value32, address, rkey,
                                        &reply->completion);
}

static void apply(struct word *word, uct_atomic_op_t op, uint64_t compare, bool fetch)
{
    uint64_t operand = (word->value + op + 1) * UINT64_C(0x9e3779b97f4a7c15);
    struct reply reply = {.completion = {.func = on_reply, .count = 1}};
    ucs_status_t status;

    tw_node_wait(word->node, (status = call(word, op, operand, compare, fetch ? &reply : NULL)) !=
                                 UCS_ERR_NO_RESOURCE);
    if (fetch && status == UCS_INPROGRESS) {
        tw_node_wait(word->node, reply.done);
        status = reply.completion.status;
    }
    tw_require_ok(status);
    tw_require(!fetch || (reply.value32 | reply.value64) == word->value);
    word->value = narrow(word, result_of(op, word->value, operand, compare));
}

static void apply_all(struct word *word, uint64_t posts, uint64_t fetches)
{
    for (uct_atomic_op_t op = 0; op < UCT_ATOMIC_OP_LAST; op++) {
        if (posts & UCS_BIT(op))
            apply(word, op, 0, false);
        if (fetches & UCS_BIT(op)) {
            apply(word, op, word->value, true);
            apply(word, op, word->value ^ 1, true);
        }
    }
}

void tw_check_atomics(struct tw_node *node)
{
    const uct_iface_attr_t *attr = &node->attr;

    if (!attr->cap.atomic64.fop_flags)
        tw_node_skip("the device has none");

    struct {
        uint64_t wide;
        uint32_t narrow[2]; /* the first must not change */
    } words;
    struct tw_buffer *buffer = tw_buffer_create(node, sizeof(words), 1);

    tw_buffer_register(node, buffer, UCT_MD_MEM_ACCESS_ALL);
    memcpy(&words, buffer->data, sizeof(words));

    struct tw_remote remote = tw_buffer_share(node, buffer);
    struct word wide = {node, remote, sizeof(uint64_t), words.wide};
    struct word half = {node, remote, sizeof(uint32_t), words.narrow[1]};

    if (node->rank == 0) {
        half.remote.address += sizeof(words) - sizeof(uint32_t);
        apply_all(&wide, attr->cap.atomic64.op_flags, attr->cap.atomic64.fop_flags);
        apply_all(&half, attr->cap.atomic32.op_flags, attr->cap.atomic32.fop_flags);
        tw_node_flush(node, node->ep);
        words.wide = wide.value;
        words.narrow[1] = (uint32_t)half.value;
    }
    tw_node_exchange(node, &words, &words, sizeof(words));
    if (node->rank == 1)
        tw_require(memcmp(buffer->data, &words, sizeof(words)) == 0);
}
