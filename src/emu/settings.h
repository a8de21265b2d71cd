/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulator's settings: options of `tagwire emulate`, carried by environment variables. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define TW_EMU_FAMILY_VARIABLE  "TAGWIRE_EMU_FAMILY"
#define TW_EMU_FAULTS_VARIABLE  "TAGWIRE_EMU_FAULTS"
#define TW_EMU_CAPTURE_VARIABLE "TAGWIRE_EMU_CAPTURE"
#define TW_EMU_RECORD_VARIABLE  "TAGWIRE_EMU_RECORD"

/* What --without can take away. */
enum tw_emu_feature {
    TW_EMU_DEVX,
    TW_EMU_DC,
    TW_EMU_TM,
    TW_EMU_DC_TM,
    TW_EMU_BLUEFLAME,
    TW_EMU_COMPACT_AV,
    TW_EMU_RQ_INLINE,
    TW_EMU_NET_RAW,
    TW_EMU_STEERING,
    TW_EMU_UDP_RSS,
    TW_EMU_HIP08, /* the hns device then claims to be a hip09 */
};

/* What --with can add: the ways in which some real NICs and fabrics differ. */
enum tw_emu_quirk {
    TW_EMU_REAL_TIME_CLOCK,
    TW_EMU_DYING_SENDERS,
    TW_EMU_LIMITED_PKEY,
    TW_EMU_ADAPTIVE_ROUTING,
    TW_EMU_OTHER_PHASE_RULE,
    TW_EMU_NO_MAC_LOOPBACK,
    TW_EMU_RELAXED_ORDER_ONLY,
    TW_EMU_BOND,
    TW_EMU_OTHER_SUBNET,
    TW_EMU_SMALL_MTU,
    TW_EMU_ROCE_V1,
    TW_EMU_LOSSLESS_CLASS,
    TW_EMU_NO_COPY_ON_FORK,
    TW_EMU_REMOVE_FIRST,
    TW_EMU_XRQ_KEY,
    TW_EMU_NAMED_TRUNCATION,
    TW_EMU_ROCE_LID,
    TW_EMU_BROKEN_LIST,
    TW_EMU_QUIRKS,
};

/* What --model can choose. The first is the default. */
enum tw_emu_model {
    TW_EMU_CONNECTX_5,
    TW_EMU_CONNECTX_4,
    TW_EMU_CONNECTX_6_DX,
    TW_EMU_CONNECTX_7,
    TW_EMU_CONNECTX_8,
};

enum tw_emu_link {
    TW_EMU_LINK_INFINIBAND,
    TW_EMU_LINK_ROCE,
};

/* What --event can raise. */
enum tw_emu_event {
    TW_EMU_EVENT_NONE,
    TW_EMU_EVENT_PORT_DOWN,
    TW_EMU_EVENT_LID_CHANGE,
    TW_EMU_EVENT_FATAL,
    TW_EMU_EVENT_SRQ_ERROR,
};

struct tw_emu_settings {
    unsigned stats;
    unsigned verbose;
    unsigned strict;
    unsigned memlock;
    unsigned without; /* a bit for each tw_emu_feature */
    unsigned with;    /* a bit for each tw_emu_quirk */
    unsigned host;    /* 0, or the number that the name stands for: see softnic/node.h */
    unsigned model;
    unsigned part; /* the PCI device number of that model */
    unsigned link;
    unsigned event;
    unsigned fail;
    unsigned refuse; /* the opcode of a firmware command */
    unsigned faults; /* these three are only checked here; their users read the text */
    unsigned capture;
    unsigned record;
};

struct tw_emu_setting {
    const char *option;
    const char *variable;
    const char *argument; /* NULL for a switch */
    const char *help;
    unsigned offset;
    bool (*parse)(const char *text, const char *const *words, unsigned *value);
    const char *const *words;
};

/* Each ends with an empty entry. */
extern const struct tw_emu_setting tw_emu_setting_table[];
extern const char *const tw_emu_family_names[];

int tw_emu_settings_load(struct tw_emu_settings *settings, struct tw_error *error);

/* Returns "a, b, c" in a static buffer. */
const char *tw_emu_words_join(const char *const *words);
