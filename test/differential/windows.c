/* SPDX-License-Identifier: BSD-3-Clause */
/* A window of each flavour in turn, with random accesses under every synchronisation. */
#include "access.h"

#include <stdlib.h>
#include <string.h>

enum {
    EPOCHS = 5,
    EPOCH_ACCESSES = 6,
    ACCESSES = EPOCHS * EPOCH_ACCESSES,
    REGION_ALIGNMENT = 4096
};

enum flavour {
    CREATED,
    ALLOCATED,
    SHARED,
    DYNAMIC,
    FLAVOURS
};

/* Every rank has a region for every access, at the same offset. */
struct window {
    struct step *step;
    enum flavour flavour;
    MPI_Win handle;
    char *memory;
    MPI_Aint bases[MAX_PEERS];      /* addresses if the window is dynamic, or 0 */
    MPI_Aint offsets[ACCESSES + 1]; /* the last is the window's size */
    struct access accesses[ACCESSES];
};

static void regions_attach(struct window *window)
{
    MPI_Aint base;

    for (int n = 0; n < ACCESSES; n++) {
        const int i = n * 7 % ACCESSES; /* each once, and not in order of address */

        MPI_Win_attach(window->handle, window->memory + window->offsets[i],
                       window->accesses[i].region.bytes);
    }
    MPI_Get_address(window->memory, &base);
    MPI_Allgather(&base, 1, MPI_AINT, window->bases, 1, MPI_AINT, window->step->comm);
}

static void window_open(struct window *window)
{
    const MPI_Aint size = window->offsets[ACCESSES];
    MPI_Comm comm = window->step->comm;

    if (window->flavour == ALLOCATED || window->flavour == SHARED) {
        (window->flavour == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
            size, 1, MPI_INFO_NULL, comm, &window->memory, &window->handle);
        return;
    }
    window->memory = aligned_alloc(REGION_ALIGNMENT, size);
    REQUIRE(window->memory, "no memory for a window of %ld bytes", (long)size);
    if (window->flavour == CREATED) {
        MPI_Win_create(window->memory, size, 1, MPI_INFO_NULL, comm, &window->handle);
    } else {
        MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window->handle);
        regions_attach(window);
    }
}

static void window_close(struct window *window)
{
    for (int i = 0; window->flavour == DYNAMIC && i < ACCESSES; i++)
        MPI_Win_detach(window->handle, window->memory + window->offsets[i]);
    MPI_Win_free(&window->handle);
    if (window->flavour == CREATED || window->flavour == DYNAMIC)
        free(window->memory);
}

static void window_access(struct window *window, int index, bool passive)
{
    struct access *access = &window->accesses[index];

    if (access_is_from_here(access, window->step))
        access_start(access, window->handle, window->bases[access->target] + window->offsets[index],
                     passive && random_below(&window->step->own, 3) == 0);
}

static void epoch_by_fence(struct window *window, int first)
{
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window->handle);
    for (int i = first; i < first + EPOCH_ACCESSES; i++)
        window_access(window, i, false);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->handle);
}

static void epoch_by_post(struct window *window, int first)
{
    MPI_Group all;

    MPI_Win_get_group(window->handle, &all);
    MPI_Win_post(all, 0, window->handle);
    MPI_Win_start(all, 0, window->handle);
    for (int i = first; i < first + EPOCH_ACCESSES; i++)
        window_access(window, i, false);
    MPI_Win_complete(window->handle);
    MPI_Win_wait(window->handle);
    MPI_Group_free(&all);
}

static void lock_for_each(struct window *window, int first, int lock)
{
    for (int i = first; i < first + EPOCH_ACCESSES; i++) {
        const struct access *access = &window->accesses[i];

        if (!access_is_from_here(access, window->step))
            continue;
        MPI_Win_lock(lock, access->target, 0, window->handle);
        window_access(window, i, true);
        MPI_Win_unlock(access->target, window->handle);
    }
}

static void epoch_by_exclusive_lock(struct window *window, int first)
{
    lock_for_each(window, first, MPI_LOCK_EXCLUSIVE);
}

static void epoch_by_shared_lock(struct window *window, int first)
{
    lock_for_each(window, first, MPI_LOCK_SHARED);
}

static void epoch_by_lock_all(struct window *window, int first)
{
    MPI_Win_lock_all(0, window->handle);
    for (int i = first; i < first + EPOCH_ACCESSES; i++) {
        const size_t flush = random_below(&window->step->own, 4);

        window_access(window, i, true);
        if (flush < 2)
            (flush ? MPI_Win_flush : MPI_Win_flush_local)(window->accesses[i].target,
                                                          window->handle);
    }
    MPI_Win_unlock_all(window->handle);
}

static void regions_fill(struct window *window)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, window->step->rank, 0, window->handle);
    memset(window->memory, 0, window->offsets[ACCESSES]);
    for (int i = 0; i < ACCESSES; i++) {
        const struct array *region = &window->accesses[i].region;

        memcpy(window->memory + window->offsets[i], region->memory, region->bytes);
    }
    MPI_Win_unlock(window->step->rank, window->handle);
}

static void regions_digest(struct window *window)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, window->step->rank, 0, window->handle);
    step_digest(window->step, window->memory, window->offsets[ACCESSES]);
    MPI_Win_unlock(window->step->rank, window->handle);
}

void windows_run(struct step *step)
{
    static void (*const epochs[EPOCHS])(struct window *, int first) = {
        epoch_by_fence, epoch_by_post, epoch_by_exclusive_lock, epoch_by_shared_lock,
        epoch_by_lock_all};
    struct window window = {.step = step, .flavour = step->round % FLAVOURS};
    const bool may_compare = window.flavour != ALLOCATED || !is_omitted("allocated-compare");

    for (int i = 0; i < ACCESSES; i++) {
        access_plan(&window.accesses[i], step, may_compare);
        window.offsets[i + 1] =
            window.offsets[i] +
            (window.accesses[i].region.bytes / REGION_ALIGNMENT + 1) * REGION_ALIGNMENT;
    }
    window_open(&window);
    regions_fill(&window);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        MPI_Barrier(step->comm);
        epochs[epoch](&window, epoch * EPOCH_ACCESSES);
    }
    MPI_Barrier(step->comm);
    regions_digest(&window);
    window_close(&window);
    for (int i = 0; i < ACCESSES; i++)
        access_finish(&window.accesses[i], step);
}
