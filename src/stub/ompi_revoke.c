/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPIX_Comm_revoke under Open MPI 5, in a job without fault tolerance. Open MPI then tells no other
 * rank, and leaves the rest to the pml. Only ob1 does it: it marks the communicator, so that later
 * calls fail, and drops the messages that arrive for it. This does the same for the other pmls.
 */
#include "stub/mpi_calls.h"
#include "stub/ompi.h"

#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define OMPI_ANY (-1) /* MPI_ANY_SOURCE and MPI_ANY_TAG */

/* The tags of the blocking collectives, which MPI_ANY_TAG leaves out. */
#define FIRST_COLLECTIVE_TAG (-7)
#define LAST_COLLECTIVE_TAG  (-26)

/* Open MPI 5's mca_pml_base_module_t, as far as it is needed. */
struct pml {
    void *before_revoke[6];
    int (*revoke_comm)(void *comm, bool only_collectives);
    void *before_improbe[9];
    int (*improbe)(int source, int tag, void *comm, int *found, void **message, void *status);
    void *mprobe;
    int (*imrecv)(void *buffer, size_t count, void *type, void **message, char **request);
};

struct revoked {
    struct revoked *next;
    void *comm;
};

int PMPIX_Comm_is_revoked(void *comm, int *is_revoked);
int PMPI_Finalized(int *is_finalized);
int PMPI_Request_free(char **request);
int opal_progress_register(int (*progress)(void));

static struct pml *pml;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct revoked *all_revoked;

/*
 * The mark is among a communicator's last bytes, but its place varies by build. So this sets one
 * byte of a copy after another, until Open MPI takes the copy for revoked.
 */
static void mark(char *comm)
{
    const struct opal_class *class = tw_next_find("ompi_communicator_t_class");
    _Alignas(max_align_t) char copy[class->size];
    int is_revoked = false;

    memcpy(copy, comm, sizeof(copy));
    for (size_t at = sizeof(copy) - 1; !is_revoked && sizeof(copy) - at <= 16; at--) {
        copy[at] = true;
        TW_NEXT(PMPIX_Comm_is_revoked)(copy, &is_revoked);
        if (is_revoked)
            comm[at] = true;
    }
}

static void drop_tag(void *comm, int tag)
{
    void *message;
    char *request;
    int found;

    while (pml->improbe(OMPI_ANY, tag, comm, &found, &message, NULL) == 0 && found &&
           pml->imrecv(NULL, 0, tw_ompi_find_variable("ompi_mpi_byte"), &message, &request) == 0)
        PMPI_Request_free(&request);
}

/*
 * A message that stayed would keep a large or synchronous send waiting for ever. It would also
 * match in the next communicator that gets the same id.
 */
static void drop_messages_of(void *comm)
{
    drop_tag(comm, OMPI_ANY);
    for (int tag = FIRST_COLLECTIVE_TAG; tag >= LAST_COLLECTIVE_TAG; tag--)
        drop_tag(comm, tag);
}

static int drop_messages(void)
{
    if (pthread_mutex_trylock(&lock) != 0) /* a probe makes progress too */
        return 0;
    for (const struct revoked *at = all_revoked; at; at = at->next)
        drop_messages_of(at->comm);
    pthread_mutex_unlock(&lock);
    return 0;
}

static int forget(void *comm)
{
    struct revoked **link = &all_revoked;
    int is_finalized;

    pthread_mutex_lock(&lock);
    if (TW_MPI(Finalized)(&is_finalized) == 0 && !is_finalized)
        drop_messages_of(comm);
    while (*link && (*link)->comm != comm)
        link = &(*link)->next;

    struct revoked *found = *link;

    if (found)
        *link = found->next;
    pthread_mutex_unlock(&lock);
    free(found);
    return 0;
}

static void start_dropping(void)
{
    TW_NEXT(opal_progress_register)(drop_messages);
    tw_ompi_stop_progress_at_finalize(drop_messages);
}

/* Only a failed process makes Open MPI revoke the collectives alone. */
static int revoke_comm(void *comm, bool only_collectives)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct revoked *revoked;

    if (only_collectives)
        return 0;
    mark(comm);
    if (!tw_mpi_watch_comm(comm, forget) || !(revoked = malloc(sizeof(*revoked))))
        return 0;
    pthread_once(&once, start_dropping);
    pthread_mutex_lock(&lock);
    *revoked = (struct revoked){all_revoked, comm};
    all_revoked = revoked;
    drop_messages_of(comm);
    pthread_mutex_unlock(&lock);
    return 0;
}

void tw_ompi_supply_revoke(void)
{
    void *does_nothing = tw_next_find("mca_pml_base_revoke_comm");

    pml = tw_ompi_find_variable("mca_pml");
    if (pml && does_nothing && pml->revoke_comm == does_nothing)
        pml->revoke_comm = revoke_comm;
}
