/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the values of settings as people type them. */

#include "uct/config_types.h"

#include "base/compiler.h"
#include "port/settings.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <ucs/debug/log_def.h>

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
static bool normalise(const char *text, char word[TW_SETTING_TEXT])
{
    while (isspace((unsigned char)*text))
        text++;

    size_t length = strlen(text);

    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= TW_SETTING_TEXT)
        return false;
    for (size_t i = 0; i < length; i++)
        word[i] = (char)tolower((unsigned char)text[i]);
    word[length] = '\0';
    return true;
}

/* Gives PARSER, one of UCX's, a number and a unit in the spelling that it knows. */
static bool parse(int (*parser)(const char *, void *, const void *), const char *text, void *value)
{
    static const char *const spellings[][2] = {{"kib", "k"},  {"mib", "m"}, {"gib", "g"},
                                               {"min", "m"},  {"yes", "y"}, {"on", "y"},
                                               {"true", "y"}, {"off", "n"}, {"false", "n"}};
    char word[TW_SETTING_TEXT];

    if (!normalise(text, word))
        return false;

    const size_t digits = strspn(word, "0123456789.");
    const char *unit = word + digits + strspn(word + digits, " \t");

    for (size_t i = 0; i < TW_COUNT(spellings); i++)
        if (strcmp(unit, spellings[i][0]) == 0)
            unit = spellings[i][1];
    /* UCX would let a long number overflow, and ignore what follows two letters. */
    if (digits > 9 || strlen(unit) > 2 || (*unit && !isalpha((unsigned char)*unit)))
        return false;
    memmove(word + digits, unit, strlen(unit) + 1);
    return parser(word, value, NULL);
}

int tw_config_read_switch(const char *text, void *value, const void *kind)
{
    return parse(ucs_config_sscanf_bool, text, value) || refuse(text, kind);
}

int tw_config_read_seconds(const char *text, void *value, const void *kind)
{
    return parse(ucs_config_sscanf_time, text, value) || refuse(text, kind);
}

int tw_config_read_count(const char *text, void *value, const void *kind)
{
    size_t count;

    if (!parse(ucs_config_sscanf_memunits, text, &count) || count >= TW_AUTO)
        return refuse(text, kind);
    *(unsigned *)value = (unsigned)count;
    return 1;
}

int tw_config_read_count_or_auto(const char *text, void *value, const void *kind)
{
    char word[TW_SETTING_TEXT];

    if (!normalise(text, word) || strcmp(word, "auto") != 0)
        return tw_config_read_count(text, value, kind);
    *(unsigned *)value = TW_AUTO;
    return 1;
}

int tw_config_write_count_or_auto(char *text, size_t size, const void *value, const void *kind)
{
    return *(const unsigned *)value == TW_AUTO ? snprintf(text, size, "auto")
                                               : ucs_config_sprintf_uint(text, size, value, kind);
}

int tw_config_read_word(const char *text, void *value, const void *kind)
{
    char word[TW_SETTING_TEXT];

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
