/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulator's settings: options of `tagwire emulate`, carried by environment variables. */
#include "emu/settings.h"

#include "softnic/mlx4_faults.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define TW_EMU_SEPARATORS ", \t"

const char *const tw_emu_family_names[] = {
    "mlx5",
    "mlx4",
    "hns",
    NULL,
};

static const char *const tw_emu_features[] = {
    [TW_EMU_DEVX] = "devx",
    [TW_EMU_DC] = "dc",
    [TW_EMU_TM] = "tm",
    [TW_EMU_DC_TM] = "dc-tm",
    [TW_EMU_BLUEFLAME] = "blueflame",
    [TW_EMU_RQ_INLINE] = "rq-inline",
    [TW_EMU_NET_RAW] = "cap-net-raw",
    [TW_EMU_STEERING] = "steering",
    [TW_EMU_UDP_RSS] = "udp-rss",
    [TW_EMU_HIP08] = "hip08",
    NULL,
};

static const char *const tw_emu_links[] = {"infiniband", "roce", NULL};
static const char *const tw_emu_events[] = {"none", "port-down", "lid-change", "fatal", NULL};
static const char *const tw_emu_faults[] = {"loss=P%", "repeat=P%", "reorder=P%",
                                            "seed=N",  "drop=N",    NULL};
static const char *const tw_emu_directories[] = {"a writable directory", NULL};
static const char *const tw_emu_switches[] = {"n", "y", "no", "yes", "off", "on", "0", "1", NULL};

/* Sets a bit for each of WORDS that TEXT lists. */
static bool tw_emu_parse_set(const char *text, const char *const *words, unsigned *value)
{
    while (*(text += strspn(text, TW_EMU_SEPARATORS))) {
        const size_t length = strcspn(text, TW_EMU_SEPARATORS);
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

static bool tw_emu_parse_choice(const char *text, const char *const *words, unsigned *value)
{
    unsigned set = 0;

    if (!tw_emu_parse_set(text, words, &set) || __builtin_popcount(set) != 1)
        return false;
    *value = __builtin_ctz(set);
    return true;
}

static bool tw_emu_parse_switch(const char *text, const char *const *words, unsigned *value)
{
    if (!tw_emu_parse_choice(text, words, value))
        return false;
    *value %= 2;
    return true;
}

static bool tw_emu_parse_number(const char *text, const char *const *words, unsigned *value)
{
    char *end;
    const long number = strtol(text, &end, 10);

    (void)words;
    *value = number;
    return end != text && !end[strspn(end, " \t")] && number >= 0 && number <= INT_MAX;
}

static bool tw_emu_parse_faults(const char *text, const char *const *words, unsigned *value)
{
    (void)words;
    *value = !sn_mlx4_faults_parse(&(struct sn_mlx4_faults){0}, text, &(struct tw_error){0});
    return *value;
}

static bool tw_emu_parse_directory(const char *text, const char *const *words, unsigned *value)
{
    (void)words;
    *value = access(text, W_OK | X_OK) == 0;
    return *value;
}

#define TW_EMU_FIELD(name) offsetof(struct tw_emu_settings, name)

const struct tw_emu_setting tw_emu_setting_table[] = {
    {"stats", "TAGWIRE_EMU_STATS", NULL, "each process prints the NIC's counters as it ends",
     TW_EMU_FIELD(stats), tw_emu_parse_switch, tw_emu_switches},
    {"verbose", "TAGWIRE_EMU_VERBOSE", NULL, "say why a command is refused", TW_EMU_FIELD(verbose),
     tw_emu_parse_switch, tw_emu_switches},
    {"strict", "TAGWIRE_EMU_STRICT", NULL, "end a process whose doorbell write is missing or wrong",
     TW_EMU_FIELD(strict), tw_emu_parse_switch, tw_emu_switches},
    {"memlock", "TAGWIRE_EMU_MEMLOCK", NULL, "hold pinned memory to `ulimit -l`, even for root",
     TW_EMU_FIELD(memlock), tw_emu_parse_switch, tw_emu_switches},
    {"without", "TAGWIRE_EMU_WITHOUT", "LIST", "take capabilities away", TW_EMU_FIELD(without),
     tw_emu_parse_set, tw_emu_features},
    {"link", "TAGWIRE_EMU_LINK", "L", "the link layer of an mlx5 port", TW_EMU_FIELD(link),
     tw_emu_parse_choice, tw_emu_links},
    {"event", "TAGWIRE_EMU_EVENT", "E", "raise an event once a context has a QP ready to send",
     TW_EMU_FIELD(event), tw_emu_parse_choice, tw_emu_events},
    {"fail", "TAGWIRE_EMU_FAIL", "N", "fail each process's Nth set-up command with EIO",
     TW_EMU_FIELD(fail), tw_emu_parse_number, NULL},
    {"faults", TW_EMU_FAULTS_VARIABLE, "LIST", "harm the frames that an mlx4 port sends",
     TW_EMU_FIELD(faults), tw_emu_parse_faults, tw_emu_faults},
    {"capture", TW_EMU_CAPTURE_VARIABLE, "DIR",
     "write the frames that an mlx4 port sends to pcap files", TW_EMU_FIELD(capture),
     tw_emu_parse_directory, tw_emu_directories},
    {0},
};

const char *tw_emu_words_join(const char *const *words)
{
    static char text[256];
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
    return 0;
}
