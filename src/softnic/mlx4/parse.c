/* SPDX-License-Identifier: BSD-3-Clause */
/* The mlx4 model's packet parser and checksum offload. */

#include "softnic/mlx4/parse.h"

#include "hw/mlx4/format.h"

#include <netinet/ip6.h>
#include <netinet/tcp.h>

static size_t ipv4_header_size(const struct tw_ipv4 *ip)
{
    return (size_t)(ip->version_length & 0xf) * 4;
}

TW_INLINE void find_segment(struct sn_mlx4_layers *layers, uint8_t protocol, size_t start,
                            size_t length)
{
    if ((protocol == IPPROTO_UDP && length >= sizeof(struct tw_udp)) ||
        (protocol == IPPROTO_TCP && length >= sizeof(struct tcphdr))) {
        layers->protocol = protocol;
        layers->segment = start;
        layers->segment_length = length;
    }
}

TW_INLINE void parse_ipv4(struct sn_mlx4_layers *layers, const struct tw_ipv4 *ip, size_t room)
{
    const size_t header = ipv4_header_size(ip);
    const size_t length = be16toh(ip->length);

    if (ip->version_length >> 4 != 4 || header < sizeof(*ip) || length < header || length > room)
        return;
    layers->addresses = ETH_HLEN + offsetof(struct tw_ipv4, source);
    layers->addresses_size = SN_MLX4_IPV4_ADDRESSES;
    if (!(ip->fragment & htobe16(TW_IPV4_FRAGMENT_MASK)))
        find_segment(layers, ip->protocol, ETH_HLEN + header, length - header);
}

TW_INLINE void parse_ipv6(struct sn_mlx4_layers *layers, const uint8_t *packet, size_t room)
{
    struct ip6_hdr ip;

    memcpy(&ip, packet, sizeof(ip));
    if (ip.ip6_vfc >> 4 != 6 || be16toh(ip.ip6_plen) > room - sizeof(ip))
        return;
    layers->addresses = ETH_HLEN + offsetof(struct ip6_hdr, ip6_src);
    layers->addresses_size = SN_MLX4_IPV6_ADDRESSES;
    find_segment(layers, ip.ip6_nxt, ETH_HLEN + sizeof(ip), be16toh(ip.ip6_plen));
}

struct sn_mlx4_layers sn_mlx4_parse(const uint8_t *frame, size_t length)
{
    const __be16 type = ((const struct ethhdr *)frame)->h_proto;
    const size_t room = length - ETH_HLEN;
    struct sn_mlx4_layers layers = {0};

    if (tw_likely(type == htobe16(ETH_P_IP) && room >= sizeof(struct tw_ipv4)))
        parse_ipv4(&layers, (const struct tw_ipv4 *)(frame + ETH_HLEN), room);
    else if (type == htobe16(ETH_P_IPV6) && room >= sizeof(struct ip6_hdr))
        parse_ipv6(&layers, frame + ETH_HLEN, room);
    return layers;
}

TW_INLINE __be16 sum_ipv4(const struct tw_ipv4 *ip)
{
    return tw_checksum_finish(tw_checksum_add(0, ip, ipv4_header_size(ip)));
}

TW_INLINE __be16 sum_segment(const uint8_t *frame, const struct sn_mlx4_layers *layers)
{
    return tw_checksum_segment(frame + layers->addresses, layers->addresses_size, layers->protocol,
                               frame + layers->segment, layers->segment_length);
}

static size_t segment_checksum_at(const struct sn_mlx4_layers *layers)
{
    return layers->segment + (layers->protocol == IPPROTO_UDP ? offsetof(struct tw_udp, checksum)
                                                              : offsetof(struct tcphdr, th_sum));
}

bool sn_mlx4_checksums_fill(uint8_t *frame, size_t length, uint32_t flags)
{
    const struct sn_mlx4_layers layers = sn_mlx4_parse(frame, length);
    const bool fills_ip =
        (flags & MLX4_WQE_CTRL_IP_HDR_CSUM) && layers.addresses_size == SN_MLX4_IPV4_ADDRESSES;
    const bool fills_segment = (flags & MLX4_WQE_CTRL_TCP_UDP_CSUM) && layers.protocol;

    if (fills_ip) {
        struct tw_ipv4 *ip = (struct tw_ipv4 *)(frame + ETH_HLEN);

        ip->checksum = 0;
        ip->checksum = sum_ipv4(ip);
    }
    if (fills_segment) {
        __be16 *field = (__be16 *)(frame + segment_checksum_at(&layers));

        *field = 0;
        const __be16 sum = sum_segment(frame, &layers);
        *field = sum ? sum : UINT16_MAX; /* to UDP, 0 means that there is none */
    }
    return fills_ip && fills_segment;
}

uint32_t sn_mlx4_checksums_verify(const uint8_t *frame, const struct sn_mlx4_layers *layers)
{
    uint32_t status = 0;

    if (layers->addresses_size == SN_MLX4_IPV4_ADDRESSES) {
        status = MLX4_CQE_STATUS_IPV4_PKT;
        if (sum_ipv4((const struct tw_ipv4 *)(frame + ETH_HLEN)) == 0)
            status |= MLX4_CQE_STATUS_IP_HDR_CSUM_OK;
    }
    if (layers->protocol && sum_segment(frame, layers) == 0)
        status |= MLX4_CQE_STATUS_TCP_UDP_CSUM_OK;
    return status;
}
