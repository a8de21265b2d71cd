/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds frame headers, and judges the ones that arrive. */

#include "rss/frame.h"

#define TIME_TO_LIVE 64

struct tw_rss_header tw_rss_header_between(const struct tw_rss_address *from,
                                           const struct tw_rss_address *to)
{
    struct tw_rss_header header = {
        .ethernet.h_proto = htobe16(ETH_P_IP),
        .ip = {.version_length = TW_IPV4_PLAIN,
               .fragment = htobe16(TW_IPV4_DONT_FRAGMENT),
               .time_to_live = TIME_TO_LIVE,
               .protocol = IPPROTO_UDP,
               .source = from->station.ip,
               .destination = to->station.ip},
        .udp = {.source = from->station.udp_port, .destination = to->station.udp_port},
        .version = TW_RSS_FRAME_VERSION,
        .receiver_id = to->id,
        .sender_id = from->id,
    };

    memcpy(header.ethernet.h_dest, to->station.mac, ETH_ALEN);
    memcpy(header.ethernet.h_source, from->station.mac, ETH_ALEN);
    return header;
}

TW_INLINE bool is_udp_to(const struct tw_rss_header *frame, const struct tw_mlx4_station *station)
{
    return frame->ethernet.h_proto == htobe16(ETH_P_IP) &&
           frame->ip.version_length == TW_IPV4_PLAIN && frame->ip.protocol == IPPROTO_UDP &&
           !(frame->ip.fragment & htobe16(TW_IPV4_FRAGMENT_MASK)) &&
           frame->ip.destination == station->ip && frame->udp.destination == station->udp_port;
}

TW_INLINE bool do_lengths_agree(const struct tw_rss_header *frame, size_t length)
{
    const size_t ip_length = be16toh(frame->ip.length);

    return ip_length >= TW_RSS_IP_OVERHEAD && ip_length <= length - sizeof(frame->ethernet) &&
           be16toh(frame->udp.length) == ip_length - sizeof(frame->ip);
}

/* A ConnectX-3 that is not a Pro leaves this to the host. */
TW_NOINLINE static bool do_checksums_hold(const struct tw_rss_header *frame)
{
    const uint8_t *ip = (const uint8_t *)frame + sizeof(frame->ethernet);

    return tw_checksum_finish(tw_checksum_add(0, ip, sizeof(frame->ip))) == 0 &&
           tw_checksum_segment(ip + offsetof(struct tw_ipv4, source), 2 * sizeof(frame->ip.source),
                               IPPROTO_UDP, ip + sizeof(frame->ip),
                               be16toh(frame->udp.length)) == 0;
}

enum tw_rss_verdict tw_rss_frame_check(const struct tw_rss_header *frame, size_t length,
                                       bool is_summed, const struct tw_rss_address *own)
{
    if (tw_unlikely(length < sizeof(*frame)))
        return TW_RSS_MALFORMED;
    if (tw_unlikely(!is_udp_to(frame, &own->station) || frame->version != TW_RSS_FRAME_VERSION))
        return TW_RSS_FOREIGN;
    if (tw_unlikely(!do_lengths_agree(frame, length) || !(is_summed || do_checksums_hold(frame))))
        return TW_RSS_MALFORMED;
    if (tw_unlikely(frame->receiver_id != own->id))
        return TW_RSS_STALE;
    if (tw_unlikely(frame->kind >= TW_RSS_KINDS || (frame->flags & ~TW_RSS_FLAGS) ||
                    be16toh(frame->window) > TW_RSS_MAX_WINDOW ||
                    (frame->kind < TW_RSS_MESSAGE && tw_rss_payload_length(frame) != 0)))
        return TW_RSS_MALFORMED;
    return TW_RSS_VALID;
}
