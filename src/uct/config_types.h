/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Kinds of value for UCX's parser. They put a check and a respelling in front of UCX's own kinds,
 * which take "-1" for four billion and refuse " y" and "8 KiB". Each is given the name of its
 * variable, to say what it refused.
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
/* An unsigned, which may be TW_AUTO. */
#define TW_CONFIG_COUNT_OR_AUTO(variable)                                                          \
    TW_CONFIG_TYPE(tw_config_read_count_or_auto, tw_config_write_count_or_auto,                    \
                   ucs_config_clone_uint, ucs_config_release_nop, variable,                        \
                   "auto, or a whole number, such as 128 or 4K")
/* An unsigned, which may be TW_AUTO. */
#define TW_CONFIG_BYTES(variable)                                                                  \
    TW_CONFIG_TYPE(tw_config_read_count_or_auto, tw_config_write_count_or_auto,                    \
                   ucs_config_clone_uint, ucs_config_release_nop, variable,                        \
                   "auto, or a number of bytes, such as 8256, 16K or 64 KiB")
/* A char *, in lower case. */
#define TW_CONFIG_WORD(variable)                                                                   \
    TW_CONFIG_TYPE(tw_config_read_word, ucs_config_sprintf_string, ucs_config_clone_string,        \
                   ucs_config_release_string, variable, "a name")
/* A char[TW_SETTING_TEXT], in lower case, for structures that are copied. */
#define TW_CONFIG_TEXT(variable)                                                                   \
    TW_CONFIG_TYPE(tw_config_read_text, tw_config_write_text, tw_config_clone_text,                \
                   ucs_config_release_nop, variable, "a text of up to 127 characters")
/* A char *, as it was typed. */
#define TW_CONFIG_PATH(variable)                                                                   \
    TW_CONFIG_TYPE(ucs_config_sscanf_string, ucs_config_sprintf_string, ucs_config_clone_string,   \
                   ucs_config_release_string, variable, "a path")
/* A double. */
#define TW_CONFIG_SECONDS(variable)                                                                \
    TW_CONFIG_TYPE(tw_config_read_seconds, ucs_config_sprintf_time, ucs_config_clone_double,       \
                   ucs_config_release_nop, variable, "a time, such as 10, 2.5s, 500 ms or 1 min")

/* As UCX's parser wants it, they return 1 for a good value. KIND is a struct tw_config_kind. */
int tw_config_read_switch(const char *text, void *value, const void *kind);
int tw_config_read_count(const char *text, void *value, const void *kind);
int tw_config_read_count_or_auto(const char *text, void *value, const void *kind);
int tw_config_write_count_or_auto(char *text, size_t size, const void *value, const void *kind);
int tw_config_read_seconds(const char *text, void *value, const void *kind);
int tw_config_read_word(const char *text, void *value, const void *kind);
int tw_config_read_text(const char *text, void *value, const void *kind);
int tw_config_write_text(char *text, size_t size, const void *value, const void *kind);
ucs_status_t tw_config_clone_text(const void *from, void *to, const void *kind);
void tw_config_help(char *help, size_t size, const void *kind);
