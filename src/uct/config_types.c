/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the values of settings as people type them. */

#include "uct/config_types.h"

#include "base/compiler.h"
#include "port/settings.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <ucs/debug/log_def.h>

#define WORD_SIZE TW_SETTING_TEXT

/* UCX's own complaint leaves out the variable's prefix. */
static int refuse(const char *text, const struct tw_config_kind *kind)
{
    ucs_error("tagwire: %s=\"%s\" is not valid: use %s", kind->variable, text, kind->valid);
    return 0;
}

void tw_config_help(char *help, size_t size, const void *kind)
{
    snprintf(help, size, "%s", ((const struct tw_config_kind *)kind)->valid);
}

/* Copies TEXT in lower case and without the spaces around it. */
static bool normalise(const char *text, char word[WORD_SIZE])
{
    while (isspace((unsigned char)*text))
        text++;

    size_t length = strlen(text);

    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= WORD_SIZE)
        return false;
    for (size_t i = 0; i < length; i++)
        word[i] = (char)tolower((unsigned char)text[i]);
    word[length] = '\0';
    return true;
}

/* A whole number with an optional K, M or G, which are powers of 1024 as everywhere in UCX. */
static bool parse_quantity(const char *text, bool bytes, size_t *quantity)
{
    static const char prefixes[] = "kmg";
    char word[WORD_SIZE];
    char *unit;

    if (!normalise(text, word) || !isdigit((unsigned char)word[0]))
        return false;
    errno = 0;

    size_t number = strtoul(word, &unit, 10);
    size_t scale = 1;

    unit += strspn(unit, " \t");

    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;

    if (prefix) {
        scale <<= 10 * (prefix - prefixes + 1);
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if (bytes && *unit == 'b')
        unit++;
    return errno == 0 && *unit == '\0' && !__builtin_mul_overflow(number, scale, quantity);
}

int tw_config_read_switch(const char *text, void *value, const void *kind)
{
    static const char *const words[] = {"n",  "y",     "no",   "yes", "off",
                                        "on", "false", "true", "0",   "1"};
    char word[WORD_SIZE];

    if (!normalise(text, word))
        return refuse(text, kind);
    for (size_t i = 0; i < TW_COUNT(words); i++) {
        if (strcmp(word, words[i]) == 0) {
            *(int *)value = (int)(i % 2);
            return 1;
        }
    }
    return refuse(text, kind);
}

int tw_config_read_count(const char *text, void *value, const void *kind)
{
    size_t count;

    if (!parse_quantity(text, false, &count) || count > UINT_MAX)
        return refuse(text, kind);
    *(unsigned *)value = (unsigned)count;
    return 1;
}

int tw_config_read_bytes(const char *text, void *value, const void *kind)
{
    return parse_quantity(text, true, value) ? 1 : refuse(text, kind);
}

int tw_config_read_seconds(const char *text, void *value, const void *kind)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},   {"s", 1},    {"ms", 1e-3}, {"us", 1e-6},
                 {"m", 60}, {"min", 60}, {"h", 3600}};
    char word[WORD_SIZE];
    char *unit;

    if (!normalise(text, word))
        return refuse(text, kind);

    const double number = strtod(word, &unit);

    for (size_t i = 0; i < TW_COUNT(units) && unit != word && number >= 0; i++) {
        if (strcmp(unit + strspn(unit, " \t"), units[i].name) == 0) {
            *(double *)value = number * units[i].seconds;
            return 1;
        }
    }
    return refuse(text, kind);
}

int tw_config_read_word(const char *text, void *value, const void *kind)
{
    char word[WORD_SIZE];

    if (!normalise(text, word))
        return refuse(text, kind);
    return ucs_config_sscanf_string(word, value, NULL);
}

int tw_config_read_text(const char *text, void *value, const void *kind)
{
    return normalise(text, value) ? 1 : refuse(text, kind);
}

int tw_config_write_text(char *text, size_t size, const void *value, TW_UNUSED const void *kind)
{
    snprintf(text, size, "%s", (const char *)value);
    return 1;
}

ucs_status_t tw_config_clone_text(const void *from, void *to, TW_UNUSED const void *kind)
{
    memcpy(to, from, TW_SETTING_TEXT);
    return UCS_OK;
}
