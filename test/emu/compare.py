#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""compare.py UCX_RECORD TAGWIRE_RECORD TABLE CONDITION...

Compares two files of `tagwire emulate --record`. For each kind of command or WQE, and each of its
fields, the two must have used the same values, or TABLE must list the difference.
"""
import collections
import fnmatch
import functools
import re
import sys

# Layouts. NAME:BITS is the next field, and @HEX moves to that bit. A field that ends in * holds an
# address, a handle or a counter, and one that ends in ? is compared only with zero. Bits that no
# field covers are compared too, as words.
HEADER = 'opcode:16 @30 op_mod:16 @48 number*:24 '
QP = HEADER + '''@80 opt_param_mask:32 @c8 st:8 @d3 pm_state:2 @d8 offload_type:4 @e8 pd*:24 mtu:3
    log_msg_max:5 @111 log_sq_size:4 @118 ts_format:2 @128 uar_page*:24 @148 user_index:24
    @168 remote_qpn?:24 @190 pkey_index:16 @1a8 grh:1 @1b0 rlid:16 ack_timeout:5 @1c8 gid_index:8
    log_rtm:4 @1d8 hop_limit:8 @1e4 tclass:8 @200 rgid:128 @28a dscp:6 udp_sport:16 @2a1 eth_prio:3
    sl:4 port:8 rmac:48 @440 log_ack_req_freq:4 @448 log_sra_max:3 @44d retry_count:3 rnr_retry:3
    @4a8 cqn_snd*:24 @548 log_rra_max:3 @54c atomic_mode:4 rre:1 rwe:1 rae:1 @563 min_rnr_nak:5
    @5a8 cqn_rcv*:24 dbr_addr*:64 @625 rq_type:3 xrqn*:24 @6f0 cs_req:8 cs_res:8
    @7e0 dbr_umem_id*:32 @840 wq_umem_id*:32'''
MAILBOXES = {
    '*_QP': QP,
    'CREATE_CQ': HEADER + '''@88 cqe_sz:3 @8e oi:1 @a0 dbr_umem_id*:32 @e3 log_cq_size:5 uar_page*:24
        @120 eqn*:32 @240 dbr_addr*:64 @2c0 cq_umem_id*:32''',
    'CREATE_DCT': HEADER + '''@98 offload_type:4 @c8 cqn*:24 @e8 atomic_mode:4 rre:1 rwe:1 rae:1
        @108 cs_res:8 @113 min_rnr_nak:5 @128 xrqn*:24 @148 pd*:24 tclass:8 @180 dc_key:64
        @1c5 mtu:3 port:8 pkey_index:16 @1e8 gid_index:8 @1f8 hop_limit:8 @23a dscp:6''',
    'CREATE_XRQ': HEADER + '''@94 topology:4 @9c offload:4 @c8 cqn*:24 @ff dc:1 @180 log_list_size:4
        @480 wq_type:4 @4c8 pd*:24 @500 dbr_addr*:64 @58c log_wq_stride:4 @59b log_wq_size:5
        @5c0 dbr_umem_id*:32 wq_umem_id*:32''',
    'SET_XRQ_DC_PARAMS_ENTRY': HEADER + '''@83 ack_timeout:5 @8d mtu:3 pkey_index:16
        @ac cnak_reverse_sl:4 @b4 reverse_sl:4 @bc sl:4 dc_key:64''',
    '*': HEADER,
}

# The kernel's part of a verb, and the driver's.
PATH = '''dgid:128 flow_label:32 %s '''
VERBS = {
    'GET_CONTEXT': ('', 'bfregs:32 fast_bfregs:32 flags:32'),
    'CREATE_CQ': ('user*:64 cqe:32 vector:32 channel*:32 comp_mask:32 flags:32',
                  'ring*:64 record*:64 cqe_size:32 @b0 driver_flags:16 uar*:16'),
    'CREATE_SRQ': ('user*:64 pd*:32 max_wr:32 max_sge:32',
                   'ring*:64 record*:64 @c0 user_index*:32'),
    'CREATE_QP': ('''user*:64 pd*:32 send_cq*:32 recv_cq*:32 srq*:32 max_send_wr:32 max_recv_wr:32
                     max_send_sge:32 max_recv_sge:32 max_inline:32 sig_all:8 type:8 is_srq:8''',
                  '''ring*:64 record*:64 sq_blocks:32 rq_wqes:32 rq_shift:32 driver_flags:32
                     user_index*:32 uar*:32 dc_key:64'''),
    'MODIFY_QP': (PATH % '''dlid:16 @c0 gid_index:8 hop_limit:8 tclass:8 sl:8 @f0 is_global:8
                     path_port:8 @200 qp*:32 attr_mask:32 @2c0 access:32 pkey_index:16 @300 state:8
                     @310 mtu:8 @328 max_rd_atomic:8 @338 min_rnr_nak:8 port:8 ack_timeout:8
                     retry_count:8 rnr_retry:8''', ''),
    'CREATE_AH': ('user*:64 pd*:32 @80 ' + PATH % '''gid_index:8 hop_limit:8 tclass:8 @140 dlid:16
                     sl:8 @168 is_global:8 port:8''', ''),
    'REG_MR': ('start*:64 length*:64 iova*:64 pd*:32 access:32', ''),
}
MOVES = {0x31: 'dci.init', 0x181: 'dci.rtr', 0x12e01: 'dci.rts', 0x39: 'init', 0x8181: 'dct.rtr'}
# The attributes of a method that are values, by their number in the driver's range.
METHODS = {'UAR_OBJ_ALLOC': {1: 'type'}, 'DEVX_UMEM_REG': {3: 'access'},
           'DEVX_ASYNC_EVENT_FD_ALLOC': {1: 'flags'}, 'DEVX_SUBSCRIBE_EVENT': {2: 'events'}}
# These change nothing in the NIC, or have a line of their own as firmware commands.
PASSED_OVER = re.compile('QUERY_(DEVICE|PORT|GID|QP|SRQ)|DE(STROY|REG|ALLOC)|DEVX_(OBJ|OTHER)')
QUEUE_VERBS = re.compile('CREATE_|MODIFY_')

OPCODES = {0: 'NOP', 8: 'WRITE', 10: 'SEND', 11: 'SEND_IMM', 16: 'READ', 17: 'CS', 18: 'FA',
           20: 'MASKED_CS', 21: 'MASKED_FA', 40: 'LIST'}
CONTROL = 'opmod:8 index*:16 opcode:8 qpn*:24 size*:8 signature:24 fence:3 @5c signal:2 solicit:1 @60 imm:32'
VECTOR = 'dc_key:64 long_av:1 @44 reverse_sl:4 dct*:24 rate:4 sl:4 @70 rlid:16'
LONG_VECTOR = VECTOR + ' @a0 rmac:48 tclass:8 hop_limit:8 grh:12 flow_label?:20 rgid:128'
LIST = '''operation:8 list_signal:1 count_valid:1 @10 slot*:16 @30 count*:16 @80 tag:64 mask:64
    length*:32 lkey*:32 address*:64'''
RECEIVE = 'marks?:16 next*:16 spare?:96 length:32 lkey*:32 address*:64'
TAG_HEADERS = {0: ('untagged', 'tmh:8'),
               1: ('rndv', '''tmh:8 private?:24 app_ctx*:32 tag:64 va*:64 rkey*:32 len:32 ravh_sl:8
                              ravh_dct*:24 @140 ravh_key:64'''),
               3: ('eager', 'tmh:8 reserved:24 app_ctx:32 tag:64')}


@functools.cache
def parse(layout):
    """The name, the end and the width of each field."""
    fields, bit = [], 0
    for word in layout.split():
        if word[0] == '@':
            bit = int(word[1:], 16)
        else:
            name, width = word.split(':')
            bit += int(width)
            fields.append((name, bit, int(width)))
    return fields


def decode(data, layout, order='big', prefix=''):
    """The fields of DATA, without those that are zero."""
    size = 8 * 512
    fields, rest = {}, int.from_bytes(data.ljust(size // 8, b'\0'), order)

    def take(end, width):
        nonlocal rest
        shift = size - end if order == 'big' else end - width
        value = rest >> shift & (1 << width) - 1
        rest ^= value << shift
        return value

    for name, end, width in parse(layout):
        value = take(end, width)
        if name[-1] != '*':
            fields[name.rstrip('?')] = min(value, 1) if name[-1] == '?' else value
    for at in range(0, 8 * len(data) if rest else 0, 32):
        fields[f'{prefix}bits@{at:x}'] = take(at + 32, 32)
    return {name: value for name, value in fields.items() if value}


def decode_send(wqe, has_tags):
    name, at = OPCODES[wqe[3]], 64 if wqe[24] & 0x80 else 32
    fields = decode(wqe[:16], CONTROL)
    if name == 'LIST':
        name = ('SYNC', 'APPEND', 'REMOVE')[wqe[16] >> 4]
        return name, fields | decode(wqe[16:], LIST, prefix='list_') | {'size': wqe[7]}
    fields |= decode(wqe[16:at], LONG_VECTOR, prefix='av_')
    if not name.startswith(('SEND', 'NOP')):
        fields |= decode(wqe[at:at + 16], 'address*:64 rkey*:32', prefix='remote_')
        at += 16
    if name.endswith(('CS', 'FA')):
        fields['operands'] = int.from_bytes(wqe[at:-16], 'big')
        at = len(wqe) - 16
    segments = ''
    while at < len(wqe):
        count = int.from_bytes(wqe[at:at + 4], 'big')
        is_inline, length = count >> 31, count & 0x7fffffff
        if is_inline and has_tags and name.startswith('SEND') and not segments:
            kind, layout = TAG_HEADERS[wqe[at + 4]]
            name += '.' + kind
            header = wqe[at + 4:at + 4 + min(length, {'rndv': 48, 'eager': 16}.get(kind, 1))]
            fields |= decode(header, layout, prefix='tmh_')
        segments += 'i' if is_inline else 'p'
        at += (length + 19) // 16 * 16 if is_inline else 16
    return name, fields | {'segments': segments or 'none'}


def decode_line(kind, name, parts, has_tags):
    """What the line is about, and its fields."""
    if name == 'WQE' and kind == 'srq':
        return 'RECEIVE', decode(parts[0], RECEIVE)
    if name == 'WQE':
        return decode_send(parts[0], has_tags)
    if kind == 'method':
        attributes = {parts[0][at]: parts[0][at + 8:at + 16] for at in range(0, len(parts[0]), 16)}
        return name, {field: int.from_bytes(attributes[number][:4], 'little')
                      for number, field in METHODS.get(name, {}).items() if number in attributes}
    if kind in ('verb', 'extended'):
        core, driver = VERBS.get(name, ('', ''))
        has_response = kind == 'verb' and name != 'MODIFY_QP'
        fields = decode(parts[0][8 * has_response:], core, 'little')
        fields |= decode(b''.join(parts[1:]), driver, 'little', 'driver_')
        if name == 'CREATE_QP':
            name += '.' + {1: 'dct', 2: 'dci'}.get(fields['driver_flags'] >> 4 & 3, 'other')
        if name == 'MODIFY_QP':
            name += '.' + MOVES.get(fields['attr_mask'], 'other')
        return name, fields
    layout = next(text for pattern, text in MAILBOXES.items() if fnmatch.fnmatch(name, pattern))
    return name + ('.' + kind if name.endswith('_QP') else ''), decode(parts[0], layout)


def read_record(path):
    """For each subject, the fields of each of its occurrences."""
    subjects = collections.defaultdict(list)
    for kind, name, *parts in map(str.split, open(path)):
        if name == 'CREATE_COMP_CHANNEL':  # The interface opens. Earlier queues were only probes.
            for subject in list(filter(QUEUE_VERBS.match, subjects)):
                del subjects[subject]
        if not PASSED_OVER.search(name):
            subject, fields = decode_line(kind, name, [bytes.fromhex(part) for part in parts],
                                          'CREATE_XRQ' in subjects)
            subjects[subject].append(fields)
    return subjects


def values(occurrences, field):
    seen = {fields.get(field, 0) for fields in occurrences}
    return ','.join(sorted(value if isinstance(value, str) else f'{value:x}' for value in seen))


def differences(ucx, tagwire):
    """Yields the subject, the field, UCX's values and Tagwire's."""
    for subject in sorted({*ucx, *tagwire}):
        if subject not in ucx or subject not in tagwire:
            yield subject, 'issued', *(('yes', 'no') if subject in ucx else ('no', 'yes'))
            continue
        for field in sorted(set().union(*ucx[subject], *tagwire[subject])):
            both = values(ucx[subject], field), values(tagwire[subject], field)
            if both[0] != both[1]:
                yield subject, field, *both


def read_table(path, conditions):
    """The patterns of the entries that apply."""
    for line in open(path):
        if line.strip() and line[0] != '#':
            words = line.split()
            if all(conditions & set(choices.split('|')) for choices in words[4:]):
                yield words[:4]


def covers(entry, difference):
    return all(pattern == 'junk' or any(fnmatch.fnmatch(word, each) for each in pattern.split('|'))
               for pattern, word in zip(entry, difference))


def main(ucx_path, tagwire_path, table_path, *conditions):
    ucx, tagwire = read_record(ucx_path), read_record(tagwire_path)
    found = list(differences(ucx, tagwire))
    table = list(read_table(table_path, set(conditions)))
    complaints = [('not in the table:', *difference) for difference in found
                  if not any(covers(entry, difference) for entry in table)]
    complaints += [('no longer differs:', *entry) for entry in table
                   if 'junk' not in entry and not any(covers(entry, each) for each in found)]
    for complaint in complaints:
        print(*complaint)
    print('compared:', *sorted({*ucx} & {*tagwire}))
    return bool(complaints)


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
