/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulator's settings: options of `tagwire emulate`, carried by environment variables. */
#include "emu/settings.h"

#include "base/compiler.h"
#include "base/host.h"
#include "softnic/mlx4/faults.h"
#include "softnic/node.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SEPARATORS ", \t"

const char *const tw_emu_family_names[] = {
    "mlx5",
    "mlx4",
    "hns",
    NULL,
};

static const char *const features[] = {
    [TW_EMU_DEVX] = "devx",
    [TW_EMU_DC] = "dc",
    [TW_EMU_TM] = "tm",
    [TW_EMU_DC_TM] = "dc-tm",
    [TW_EMU_BLUEFLAME] = "blueflame",
    [TW_EMU_COMPACT_AV] = "compact-av",
    [TW_EMU_RQ_INLINE] = "rq-inline",
    [TW_EMU_NET_RAW] = "cap-net-raw",
    [TW_EMU_STEERING] = "steering",
    [TW_EMU_UDP_RSS] = "udp-rss",
    [TW_EMU_HIP08] = "hip08",
    NULL,
};

static const char *const quirks[] = {
    [TW_EMU_REAL_TIME_CLOCK] = "real-time-clock",
    [TW_EMU_DYING_SENDERS] = "dying-senders",
    [TW_EMU_LIMITED_PKEY] = "limited-pkey",
    [TW_EMU_ADAPTIVE_ROUTING] = "adaptive-routing",
    [TW_EMU_OTHER_PHASE_RULE] = "other-phase-rule",
    [TW_EMU_NO_MAC_LOOPBACK] = "no-mac-loopback",
    [TW_EMU_RELAXED_ORDER_ONLY] = "relaxed-order-only",
    [TW_EMU_BOND] = "bond",
    [TW_EMU_OTHER_SUBNET] = "other-subnet",
    [TW_EMU_SMALL_MTU] = "small-mtu",
    [TW_EMU_ROCE_V1] = "roce-v1",
    [TW_EMU_LOSSLESS_CLASS] = "lossless-class",
    [TW_EMU_NO_COPY_ON_FORK] = "no-copy-on-fork",
    [TW_EMU_REMOVE_FIRST] = "remove-first",
    [TW_EMU_XRQ_KEY] = "xrq-key",
    [TW_EMU_NAMED_TRUNCATION] = "named-truncation",
    [TW_EMU_ROCE_LID] = "roce-lid",
    [TW_EMU_BROKEN_LIST] = "broken-list",
    [TW_EMU_QUIRKS] = NULL,
};

static const char *const models[] = {"connectx-5", "connectx-4", "connectx-6-dx",
                                     "connectx-7", "connectx-8", NULL};

/* docs/emulator.md gives the sources. */
static const struct {
    unsigned part;
    unsigned without;
    unsigned with;
} profiles[] = {
    [TW_EMU_CONNECTX_4] = {4115, 1u << TW_EMU_TM, 0},
    [TW_EMU_CONNECTX_5] = {4119, 0, 0},
    [TW_EMU_CONNECTX_6_DX] = {4125, 0, 1u << TW_EMU_REAL_TIME_CLOCK},
    [TW_EMU_CONNECTX_7] = {4129, 0, 1u << TW_EMU_ADAPTIVE_ROUTING},
    [TW_EMU_CONNECTX_8] = {4131, 1u << TW_EMU_TM, 1u << TW_EMU_ADAPTIVE_ROUTING},
};

static const char *const links[] = {"infiniband", "roce", NULL};
static const char *const events[] = {"none", "port-down", "lid-change", "fatal", "srq-error", NULL};
static const char *const fault_forms[] = {"loss=P%", "repeat=P%", "reorder=P%",
                                          "seed=N",  "drop=N",    NULL};
static const char *const directories[] = {"a writable directory", NULL};
static const char *const switches[] = {"n",     "y",    "no", "yes", "off", "on",
                                       "false", "true", "0",  "1",   NULL};

/* Sets a bit for each of WORDS that TEXT lists. */
static bool parse_set(const char *text, const char *const *words, unsigned *value)
{
    while (*(text += strspn(text, SEPARATORS))) {
        const size_t length = strcspn(text, SEPARATORS);
        unsigned i = 0;

        while (words[i] && (strlen(words[i]) != length || strncasecmp(words[i], text, length) != 0))
            i++;
        if (!words[i])
            return false;
        *value |= 1u << i;
        text += length;
    }
    return true;
}

static bool parse_choice(const char *text, const char *const *words, unsigned *value)
{
    unsigned set = 0;

    if (!parse_set(text, words, &set) || __builtin_popcount(set) != 1)
        return false;
    *value = __builtin_ctz(set);
    return true;
}

static bool parse_switch(const char *text, const char *const *words, unsigned *value)
{
    if (!parse_choice(text, words, value))
        return false;
    *value %= 2;
    return true;
}

static bool parse_number(const char *text, const char *const *words TW_UNUSED, unsigned *value)
{
    char *end;
    const long number = strtol(text, &end, strcasestr(text, "0x") ? 16 : 10);

    *value = number;
    return end != text && !end[strspn(end, " \t")] && number >= 0 && number <= INT_MAX;
}

static bool parse_host(const char *text, const char *const *words TW_UNUSED, unsigned *value)
{
    *value = SN_FIRST_HOST + tw_hash_text(0, text) % (SN_HOSTS - 3); /* a prime */
    return true;
}

static bool parse_faults(const char *text, const char *const *words TW_UNUSED, unsigned *value)
{
    *value = !sn_mlx4_faults_parse(&(struct sn_mlx4_faults){0}, text, &(struct tw_error){0});
    return *value;
}

static bool parse_directory(const char *text, const char *const *words TW_UNUSED, unsigned *value)
{
    *value = access(text, W_OK | X_OK) == 0;
    return *value;
}

#define FIELD(name) offsetof(struct tw_emu_settings, name)

const struct tw_emu_setting tw_emu_setting_table[] = {
    {"stats", "TAGWIRE_EMU_STATS", NULL, "each process prints the NIC's counters as it ends",
     FIELD(stats), parse_switch, switches},
    {"verbose", "TAGWIRE_EMU_VERBOSE", NULL, "say why a command is refused", FIELD(verbose),
     parse_switch, switches},
    {"strict", "TAGWIRE_EMU_STRICT", NULL,
     "end a process whose doorbell or WQE is missing or wrong", FIELD(strict), parse_switch,
     switches},
    {"memlock", "TAGWIRE_EMU_MEMLOCK", NULL, "hold pinned memory to `ulimit -l`, even for root",
     FIELD(memlock), parse_switch, switches},
    {"without", "TAGWIRE_EMU_WITHOUT", "LIST", "take capabilities away", FIELD(without), parse_set,
     features},
    {"with", "TAGWIRE_EMU_WITH", "LIST", "add quirks of real NICs and fabrics", FIELD(with),
     parse_set, quirks},
    {"model", "TAGWIRE_EMU_MODEL", "M", "the mlx5 NIC to pass for", FIELD(model), parse_choice,
     models},
    {"host", "TAGWIRE_EMU_HOST", "NAME", "processes with one NAME share a port address",
     FIELD(host), parse_host, NULL},
    {"link", "TAGWIRE_EMU_LINK", "L", "the link layer of an mlx5 port", FIELD(link), parse_choice,
     links},
    {"event", "TAGWIRE_EMU_EVENT", "E", "raise an event once the queues are in use", FIELD(event),
     parse_choice, events},
    {"fail", "TAGWIRE_EMU_FAIL", "N", "fail each process's Nth set-up command with EIO",
     FIELD(fail), parse_number, NULL},
    {"refuse", "TAGWIRE_EMU_REFUSE", "OP", "the mlx5 firmware refuses this opcode, such as 0x717",
     FIELD(refuse), parse_number, NULL},
    {"faults", TW_EMU_FAULTS_VARIABLE, "LIST", "harm the frames that an mlx4 port sends",
     FIELD(faults), parse_faults, fault_forms},
    {"capture", TW_EMU_CAPTURE_VARIABLE, "DIR",
     "write the frames that an mlx4 port sends to pcap files", FIELD(capture), parse_directory,
     directories},
    {"record", TW_EMU_RECORD_VARIABLE, "DIR",
     "write each command, and each mlx5 WQE, to text files", FIELD(record), parse_directory,
     directories},
    {0},
};

const char *tw_emu_words_join(const char *const *words)
{
    static char text[512];
    size_t used = 0;

    for (unsigned i = 0; words[i] && used < sizeof(text); i++)
        used += snprintf(text + used, sizeof(text) - used, "%s%s", i ? ", " : "", words[i]);
    return text;
}

int tw_emu_settings_load(struct tw_emu_settings *settings, struct tw_error *error)
{
    *settings = (struct tw_emu_settings){0};
    for (const struct tw_emu_setting *setting = tw_emu_setting_table; setting->option; setting++) {
        const char *text = getenv(setting->variable);
        unsigned *value = (unsigned *)((char *)settings + setting->offset);

        if (text && *text && !setting->parse(text, setting->words, value))
            return tw_fail(error, EINVAL, "bad value '%s' for --%s (%s); it takes %s", text,
                           setting->option, setting->variable,
                           setting->words ? tw_emu_words_join(setting->words) : "a whole number");
    }
    settings->part = profiles[settings->model].part;
    settings->without |= profiles[settings->model].without;
    settings->with |= profiles[settings->model].with;
    return 0;
}
