/* SPDX-License-Identifier: BSD-3-Clause */
/* The results in Microsoft's "Verifying the RSS Hash Calculation", and frames that have them. */
#pragma once

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <stdint.h>
#include <string.h>

static const uint8_t published_key[40] = {
    0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
    0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
    0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static const struct vector {
    const char *destination;
    const char *source;
    uint16_t destination_port;
    uint16_t source_port;
    uint32_t of_addresses;
    uint32_t with_ports;
} vectors[] = {
    {"161.142.100.80", "66.9.149.187", 1766, 2794, 0x323e8fc2, 0x51ccc178},
    {"65.69.140.83", "199.92.111.2", 4739, 14230, 0xd718262a, 0xc626b0ea},
    {"12.22.207.184", "24.19.198.95", 38024, 12898, 0xd2d0a5de, 0x5c2b394a},
    {"209.142.163.6", "38.27.205.30", 2217, 48228, 0x82989176, 0xafc7327f},
    {"202.188.127.2", "153.39.163.191", 1303, 44251, 0x5d1809c5, 0x10e828a2},
    {"3ffe:2501:200:3::1", "3ffe:2501:200:1fff::7", 1766, 2794, 0x2cc18cd5, 0x40207d3d},
    {"ff02::1", "3ffe:501:8::260:97ff:fe40:efab", 4739, 14230, 0x0f0c461c, 0xdde51bbf},
    {"fe80::200:f8ff:fe21:67cf", "3ffe:1900:4545:3:200:f8ff:fe21:67cf", 38024, 44251, 0x4b61e985,
     0x02d1feef},
};

#define VECTORS (sizeof(vectors) / sizeof(vectors[0]))

/* Returns the size of the IP header. */
static inline size_t vector_ip(uint8_t *packet, const struct vector *vector, uint8_t protocol,
                               size_t segment_length)
{
    struct ip four = {.ip_v = 4, .ip_hl = 5, .ip_ttl = 1, .ip_p = protocol};
    struct ip6_hdr six = {.ip6_flow = htonl(6 << 28), .ip6_nxt = protocol, .ip6_hlim = 1};

    if (inet_pton(AF_INET, vector->source, &four.ip_src) == 1) {
        inet_pton(AF_INET, vector->destination, &four.ip_dst);
        four.ip_len = htons(sizeof(four) + segment_length);
        memcpy(packet, &four, sizeof(four));
        return sizeof(four);
    }
    inet_pton(AF_INET6, vector->source, &six.ip6_src);
    inet_pton(AF_INET6, vector->destination, &six.ip6_dst);
    six.ip6_plen = htons(segment_length);
    memcpy(packet, &six, sizeof(six));
    return sizeof(six);
}

/* A frame from MAC to itself, without checksums, that ends in bytes of FILL. Returns its length. */
static inline size_t vector_frame(uint8_t *frame, const uint8_t *mac, const struct vector *vector,
                                  uint8_t protocol, size_t segment_length, uint8_t fill)
{
    const size_t ip_size = vector_ip(frame + ETH_HLEN, vector, protocol, segment_length);
    struct ether_header ethernet = {
        .ether_type = htons(ip_size == sizeof(struct ip) ? ETHERTYPE_IP : ETHERTYPE_IPV6)};
    /* TCP's ports are in the same place. */
    const struct udphdr ports = {.uh_sport = htons(vector->source_port),
                                 .uh_dport = htons(vector->destination_port),
                                 .uh_ulen = htons(segment_length)};

    memcpy(ethernet.ether_dhost, mac, ETH_ALEN);
    memcpy(ethernet.ether_shost, mac, ETH_ALEN);
    memcpy(frame, &ethernet, ETH_HLEN);
    memset(frame + ETH_HLEN + ip_size, fill, segment_length);
    memcpy(frame + ETH_HLEN + ip_size, &ports, sizeof(ports));
    return ETH_HLEN + ip_size + segment_length;
}
