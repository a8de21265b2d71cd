/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Kinds of value for UCX's parser. Its own take "12x" for 12 and "-1" for four billion, and refuse
 * " y" and "8 KiB". Each of these is given the name of its variable, to say what it refused.
 */
#pragma once

#include <ucs/config/parser.h>

struct tw_config_kind {
    const char *variable;
    const char *valid;
};

#define TW_CONFIG_TYPE(reader, writer, cloner, releaser, variable, valid)                          \
    {                                                                                              \
        .read = (reader), .write = (writer), .clone = (cloner), .release = (releaser),             \
        .help = tw_config_help, .arg = &(const struct tw_config_kind){variable, valid},            \
    }

/* An int. */
#define TW_CONFIG_SWITCH(variable)                                                                 \
    TW_CONFIG_TYPE(tw_config_read_switch, ucs_config_sprintf_bool, ucs_config_clone_int,           \
                   ucs_config_release_nop, variable,                                               \
                   "y or n (also yes, no, on, off, true, false, 1, 0)")
/* An unsigned. */
#define TW_CONFIG_COUNT(variable)                                                                  \
    TW_CONFIG_TYPE(tw_config_read_count, ucs_config_sprintf_uint, ucs_config_clone_uint,           \
                   ucs_config_release_nop, variable, "a whole number, such as 128 or 4K")
/* A size_t. */
#define TW_CONFIG_BYTES(variable)                                                                  \
    TW_CONFIG_TYPE(tw_config_read_bytes, ucs_config_sprintf_memunits, ucs_config_clone_ulong,      \
                   ucs_config_release_nop, variable,                                               \
                   "a number of bytes, such as 8256, 16K or 64 KiB")
/* A char *, in lower case. */
#define TW_CONFIG_WORD(variable)                                                                   \
    TW_CONFIG_TYPE(tw_config_read_word, ucs_config_sprintf_string, ucs_config_clone_string,        \
                   ucs_config_release_string, variable, "a name")

/* As UCX's parser wants it, they return 1 for a good value. KIND is a struct tw_config_kind. */
int tw_config_read_switch(const char *text, void *value, const void *kind);
int tw_config_read_count(const char *text, void *value, const void *kind);
int tw_config_read_bytes(const char *text, void *value, const void *kind);
int tw_config_read_word(const char *text, void *value, const void *kind);
void tw_config_help(char *help, size_t size, const void *kind);
