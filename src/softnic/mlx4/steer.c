/* SPDX-License-Identifier: BSD-3-Clause */
/* Flow steering and RSS: from an arriving frame to its receive queue. */

#include "softnic/mlx4/model.h"

#include <errno.h>
#include <inttypes.h>

int sn_mlx4_table_check(struct sn_mlx4_wq *const *table, unsigned size, struct tw_error *error)
{
    if (!tw_is_power_of_two(size) || size > SN_MLX4_MAX_TABLE)
        return tw_fail(error, EINVAL, "an indirection table has 1, 2, 4 ... %d entries, not %u",
                       SN_MLX4_MAX_TABLE, size);
    /* The hardware has no table: it adds the hash's low bits to the first number. */
    for (unsigned i = 0; i < size; i++)
        if (table[0]->number % size != 0 || table[i]->number != table[0]->number + i)
            return tw_fail(error, EINVAL,
                           "a table's WQ numbers must be consecutive from a multiple of %u, but "
                           "entry %u is %#x",
                           size, i, table[i]->number);
    return 0;
}

static bool are_fields_valid(uint64_t fields)
{
    static const uint64_t pairs[] = {SN_MLX4_HASH_IPV4, SN_MLX4_HASH_IPV6, SN_MLX4_HASH_TCP,
                                     SN_MLX4_HASH_UDP};

    for (size_t i = 0; i < TW_COUNT(pairs); i++)
        if ((fields & pairs[i]) && (fields & pairs[i]) != pairs[i])
            return false;
    return !(fields & ~(uint64_t)SN_MLX4_HASH_FIELDS) &&
           (fields == 0 || (fields & (SN_MLX4_HASH_IPV4 | SN_MLX4_HASH_IPV6)));
}

int sn_mlx4_rss_init(struct sn_mlx4_rss *rss, struct sn_mlx4_wq *const *table, unsigned size,
                     const uint8_t key[TW_MLX4_RSS_KEY_SIZE], uint64_t fields,
                     struct tw_error *error)
{
    if (sn_mlx4_table_check(table, size, error))
        return -1;
    if (!are_fields_valid(fields))
        return tw_fail(error, EOPNOTSUPP,
                       "cannot hash fields %#" PRIx64 ": sources and destinations come in pairs, "
                       "and ports need addresses",
                       fields);
    memcpy(rss->table, table, size * sizeof(*table));
    rss->table_size = size;
    rss->fields = fields;
    rss->is_ready = false;
    if (fields)
        sn_mlx4_hash_init(&rss->hash, key);
    return 0;
}

void sn_mlx4_rule_add(struct sn_mlx4 *nic, struct sn_mlx4_rule *rule)
{
    struct sn_mlx4_rule **at = &nic->rules;

    while (*at && (*at)->priority <= rule->priority)
        at = &(*at)->next;
    rule->next = *at;
    *at = rule;
    sn_mlx4_memos_forget_rules(nic);
}

void sn_mlx4_rule_remove(struct sn_mlx4 *nic, struct sn_mlx4_rule *rule)
{
    struct sn_mlx4_rule **at = &nic->rules;

    while (*at != rule)
        at = &(*at)->next;
    *at = rule->next;
    sn_mlx4_memos_forget_rules(nic);
}

TW_INLINE uint64_t load(const uint8_t *bytes, size_t size)
{
    uint64_t word = 0;

    memcpy(&word, bytes, size);
    return word;
}

TW_INLINE const struct sn_mlx4_rule *find_rule(const struct sn_mlx4 *nic, const uint8_t *frame,
                                               const struct sn_mlx4_layers *layers)
{
    /* The words of a union sn_mlx4_match, on a little-endian host. */
    const uint64_t seen[] = {
        load(frame, 8),
        load(frame + 8, 4) | load(frame + 12, 2) << 32 | (uint64_t)layers->protocol << 48,
        layers->addresses_size == SN_MLX4_IPV4_ADDRESSES ? load(frame + layers->addresses, 8) : 0,
        layers->protocol ? load(frame + layers->segment, 4) : 0,
    };

    for (const struct sn_mlx4_rule *rule = nic->rules; rule; rule = rule->next) {
        uint64_t difference = 0;

#pragma GCC unroll 4
        for (size_t i = 0; i < TW_COUNT(seen); i++)
            difference |= (seen[i] & rule->mask.words[i]) ^ rule->value.words[i];
        if (difference == 0)
            return rule;
    }
    return NULL;
}

const struct sn_mlx4_rss *sn_mlx4_steer(struct sn_mlx4 *nic, const uint8_t *frame, uint32_t length,
                                        bool is_summed, uint32_t *hash)
{
    const struct sn_mlx4_layers layers = sn_mlx4_parse(frame, length);
    const struct sn_mlx4_rule *rule = find_rule(nic, frame, &layers);

    if (tw_unlikely(!rule || !rule->target->is_ready)) {
        nic->counters.unsteered++;
        return NULL;
    }
    const struct sn_mlx4_rss *rss = rule->target;

    *hash = sn_mlx4_hash_frame(&rss->hash, rss->fields, frame, &layers);
    sn_mlx4_wq_deliver(sn_mlx4_rss_queue(rss, *hash), frame, length, *hash,
                       is_summed ? MLX4_CQE_STATUS_IPV4_CSUM_OK
                                 : sn_mlx4_checksums_verify(frame, &layers));
    return rss;
}
