/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Flow control on a reliable connection: a credit stands for a receive buffer at the other end.
 *
 * Where the path holds few bytes, a long message costs several, and the last may overdraw them.
 * Credits go back in messages of their own, half a window at a time. So at most two such messages
 * can be on their way, and buffers beyond the window let them travel without credit.
 *
 * A connection may start narrow, with a part of its window. A sender that runs out then asks once
 * for the whole window, by a credit message that carries 0. The answer takes a third spare buffer.
 */
#pragma once

#include "base/compiler.h"
#include "port/wire.h"

#include <linux/types.h>

#define TW_RC_CREDIT_BUFFERS 3
#define TW_RC_NARROW_WINDOW  12
/* One more buffer takes the request for the whole window. */
#define TW_RC_NARROW_BUFFERS (TW_RC_NARROW_WINDOW + TW_RC_CREDIT_BUFFERS + 1)

struct tw_rc_credits {
    int32_t held;       /* this end may send while it is above 0 */
    uint32_t owed;      /* buffers posted again that the other end does not know of */
    uint32_t batch;     /* how many to owe before telling it */
    uint8_t send_shift; /* a message costs 1 + (length >> shift) credits */
    uint8_t receive_shift;
    bool sends_narrow;
    bool receives_narrow;
};

struct tw_rc_credit_message {
    uint8_t opcode; /* IBV_TMH_NO_TAG */
    uint8_t kind;   /* TW_UNTAGGED_PORT */
    uint8_t reserved[2];
    __be32 credits;
};
_Static_assert(sizeof(struct tw_rc_credit_message) == sizeof(struct tw_untagged),
               "credit message size");

/* The credits that a queue of DEPTH buffers can grant, if WANTED at most. */
static inline uint32_t tw_rc_window(uint32_t depth, uint32_t wanted)
{
    return tw_min(depth - TW_RC_CREDIT_BUFFERS, wanted);
}

/* The shift that keeps WINDOW credits' worth of messages within BYTES. */
static inline uint8_t tw_rc_credit_shift(uint32_t window, uint32_t bytes)
{
    return 31 - __builtin_clz(tw_max(bytes / tw_max(window, 1), TW_CACHE_LINE));
}

/* WINDOW is what this end grants from now on. */
static inline void tw_rc_credits_grant(struct tw_rc_credits *credits, uint32_t window,
                                       uint32_t bytes, bool is_narrow)
{
    if (credits->receives_narrow)
        credits->owed += window - TW_RC_NARROW_WINDOW;
    if (is_narrow)
        window = TW_RC_NARROW_WINDOW;
    credits->batch = (window + 1) / 2;
    credits->receive_shift = tw_rc_credit_shift(window, bytes);
    credits->receives_narrow = is_narrow;
}

/* Takes the first credits. WINDOW is what the other end grants; BYTES is the same at both ends. */
static inline void tw_rc_credits_open(struct tw_rc_credits *credits, uint32_t window,
                                      uint32_t bytes, bool is_narrow)
{
    credits->held = is_narrow ? TW_RC_NARROW_WINDOW : window;
    credits->send_shift = tw_rc_credit_shift(credits->held, bytes);
    credits->sends_narrow = is_narrow;
}

/* The request for the whole WINDOW. Both ends price the messages behind it by that. */
static inline struct tw_rc_credit_message tw_rc_credits_ask(struct tw_rc_credits *credits,
                                                            uint32_t window, uint32_t bytes)
{
    credits->send_shift = tw_rc_credit_shift(window, bytes);
    credits->sends_narrow = false;
    return (struct tw_rc_credit_message){.opcode = IBV_TMH_NO_TAG, .kind = TW_UNTAGGED_PORT};
}

TW_INLINE void tw_rc_credits_spend(struct tw_rc_credits *credits, uint32_t length)
{
    credits->held -= 1 + (length >> credits->send_shift);
}

TW_INLINE void tw_rc_credits_owe(struct tw_rc_credits *credits, uint32_t length)
{
    credits->owed += 1 + (length >> credits->receive_shift);
}

TW_INLINE bool tw_rc_credits_are_due(const struct tw_rc_credits *credits)
{
    return credits->owed >= credits->batch;
}

static inline struct tw_rc_credit_message tw_rc_credits_repay(struct tw_rc_credits *credits)
{
    const struct tw_rc_credit_message message = {
        .opcode = IBV_TMH_NO_TAG, .kind = TW_UNTAGGED_PORT, .credits = htobe32(credits->owed)};

    credits->owed = 0;
    return message;
}

TW_INLINE bool tw_rc_is_credit_message(const void *data, uint32_t length)
{
    const struct tw_rc_credit_message *message = data;

    return length == sizeof(*message) && message->opcode == IBV_TMH_NO_TAG &&
           message->kind == TW_UNTAGGED_PORT;
}

static inline void tw_rc_credits_accept(struct tw_rc_credits *credits,
                                        const struct tw_rc_credit_message *message)
{
    credits->held += be32toh(message->credits);
}

static inline bool tw_rc_credits_are_asked(const struct tw_rc_credits *credits,
                                           const struct tw_rc_credit_message *message)
{
    return credits->receives_narrow && message->credits == 0;
}
