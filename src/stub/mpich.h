/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Brings an MPICH that has its own shared memory, as conda-forge's has, onto Tagwire.
 *
 * Such an MPICH gives UCX only the traffic between hosts. Its one switch for that, NOLOCAL, makes
 * each rank a host of its own. The files in mpich/ set the switch, and answer the few calls
 * in which a program would notice it. They use MPI's and UCP's public calls only.
 */
#pragma once

#include <stdbool.h>
#include <ucp/api/ucp_def.h>

/* Call these around each start of MPI. */
void tw_mpich_before_start(void);
void tw_mpich_after_start(void);

/* False under another MPI, and under MPICH's library with the standard ABI. */
bool tw_mpich_has_own_handles(void);

/* After a poll: gives any MPICH the messages that MPI_Win_start has kept back, and counts them. */
unsigned tw_mpich_deliver(ucp_worker_h worker);

/*
 * For any MPICH, whose library has this CODE. Its own yields are thinned out from now on. A poll
 * that is kept goes to the plugin's note_poll when that library next unlocks a mutex.
 */
void tw_mpich_take_over_yields(const void *code);
void tw_mpich_keep_poll(unsigned work);

#define TW_MPICH_COMM_SELF 0x44000001

/* Both are false in any other program, and until MPI starts. */
extern bool tw_mpich_has_shared_memory;
extern bool tw_mpich_hosts_are_hidden; /* Tagwire, not the user, has set NOLOCAL */

/*
 * The highest bit of the sender's rank in MPICH's UCP tags. MPI_ANY_SOURCE masks it out.
 *
 * Such an MPICH posts that receive both to its shared memory and to UCP, and links the two only
 * after UCP has returned. A callback before then would hang it, so the front puts those off.
 */
#define TW_MPICH_SOURCE_BIT (1ULL << 47)
