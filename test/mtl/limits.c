/* SPDX-License-Identifier: BSD-3-Clause */
/* What lies past the fields of a tag is refused, and never taken for something within them. */
#include "cases.h"

#include <stdlib.h>

#define MOST_COMMUNICATORS 65536

static void require_class(int error, int wanted)
{
    int class;

    MPI_Error_class(error, &class);
    REQUIRE(class == wanted, "the error's class is %d, not %d", class, wanted);
}

void case_tag_limit(void)
{
    int *largest, found, word = 0;
    MPI_Request request;

    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &found);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

    const int tag = 2 * (*largest + 1); /* whose field would hold 0 */

    require_class(MPI_Isend(&word, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &request), MPI_ERR_TAG);
    require_class(MPI_Irecv(&word, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &request), MPI_ERR_TAG);
    require_class(MPI_Iprobe(0, tag, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE), MPI_ERR_TAG);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

void case_communicator_limit(void)
{
    MPI_Comm *comms = job_calloc(MOST_COMMUNICATORS, sizeof(MPI_Comm));
    int count = 0, got = -1;

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    while (count < MOST_COMMUNICATORS && MPI_Comm_dup(MPI_COMM_SELF, &comms[count]) == MPI_SUCCESS)
        count++;
    REQUIRE(count > MOST_COMMUNICATORS - 10 && count < MOST_COMMUNICATORS, "made %d", count);
    MPI_Sendrecv(&count, 1, MPI_INT, 0, 0, &got, 1, MPI_INT, 0, 0, comms[count - 1],
                 MPI_STATUS_IGNORE);
    REQUIRE(got == count, "the last communicator brought %d", got);
    while (count > 0)
        MPI_Comm_free(&comms[--count]);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    free(comms);
}
