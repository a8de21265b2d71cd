/* SPDX-License-Identifier: BSD-3-Clause */
/* Says whether one of two OpenSHMEM processes can load from and store to the other's heap. */
#include <shmem.h>
#include <stdio.h>

int main(void)
{
    shmem_init();

    long *cell = shmem_calloc(1, sizeof(*cell));

    if (shmem_my_pe() == 0)
        printf("the other's heap is %s\n", shmem_ptr(cell, 1) ? "mapped" : "out of reach");
    shmem_free(cell);
    shmem_finalize();
    return 0;
}
