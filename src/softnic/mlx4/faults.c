/* SPDX-License-Identifier: BSD-3-Clause */
/* Which frames the wire loses, repeats and reorders: the same ones for the same seed. */

#include "softnic/mlx4/faults.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ", \t"

static double total_chance(const struct sn_mlx4_faults *faults)
{
    return faults->chance[SN_MLX4_LOST] + faults->chance[SN_MLX4_REPEATED] +
           faults->chance[SN_MLX4_REORDERED];
}

static void seed(struct sn_mlx4_faults *faults, uint64_t number)
{
    const uint64_t mixed = (number + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 16;

    memcpy(faults->random, &mixed, sizeof(faults->random));
}

static bool apply(struct sn_mlx4_faults *faults, const char *name, double value, bool is_percent)
{
    static const char *const fates[] = {"loss", "repeat", "reorder"};

    for (int fate = 0; fate < SN_MLX4_UNHARMED; fate++) {
        if (strcasecmp(name, fates[fate]) == 0) {
            faults->chance[fate] = value / 100;
            return is_percent || value == 0;
        }
    }
    if (is_percent || value != (double)(uint64_t)value)
        return false;
    if (strcasecmp(name, "seed") == 0)
        seed(faults, (uint64_t)value);
    else if (strcasecmp(name, "drop") == 0)
        faults->victim = (uint64_t)value;
    else
        return false;
    return true;
}

/* Returns the text after the item, or NULL. */
static const char *parse_item(struct sn_mlx4_faults *faults, const char *text, locale_t plain)
{
    char name[16];
    int used = 0;
    char *end;

    if (sscanf(text, "%15[a-zA-Z] = %n", name, &used) != 1 || used == 0)
        return NULL;
    const double value = strtod_l(text + used, &end, plain);
    if (end == text + used || !(value >= 0 && value < 0x1p53))
        return NULL;
    end += strspn(end, " \t");
    const bool is_percent = *end == '%';
    return apply(faults, name, value, is_percent) ? end + is_percent : NULL;
}

int sn_mlx4_faults_parse(struct sn_mlx4_faults *faults, const char *text, struct tw_error *error)
{
    /* In the program's locale, a comma may be a decimal point. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    const char *at = plain ? text : NULL;

    *faults = (struct sn_mlx4_faults){0};
    seed(faults, 0);
    while (at && *(at += strspn(at, SEPARATORS)))
        at = parse_item(faults, at, plain);
    if (plain)
        freelocale(plain);
    if (!at || total_chance(faults) > 1)
        return tw_fail(error, EINVAL,
                       "bad wire faults '%.100s': give any of loss=P%%, repeat=P%%, reorder=P%% "
                       "(100%% in all), seed=N and drop=N",
                       text);
    return 0;
}

bool sn_mlx4_faults_any(const struct sn_mlx4_faults *faults)
{
    return faults->victim || total_chance(faults) > 0;
}

enum sn_mlx4_fate sn_mlx4_faults_draw(struct sn_mlx4_faults *faults)
{
    double draw = erand48(faults->random);

    if (++faults->frames == faults->victim)
        return SN_MLX4_LOST;
    for (int fate = 0; fate < SN_MLX4_UNHARMED; fate++) {
        draw -= faults->chance[fate];
        if (draw < 0)
            return fate;
    }
    return SN_MLX4_UNHARMED;
}
