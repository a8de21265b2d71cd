/* SPDX-License-Identifier: BSD-3-Clause */
/* Holds back the ifaces of other transports while the NIC's list has receives. */

#include "uct/list_guard.h"

#include "base/compiler.h"
#include "uct/iface.h"

#include <pthread.h>
#include <stdlib.h>

struct guarded {
    ucs_list_link_t link;
    uct_worker_h worker;
    uct_iface_h iface;
    uct_iface_ops_t own_ops; /* the iface's, from before the guard replaced some */
    bool is_released;
    unsigned enabled; /* the progress flags that UCP has asked for meanwhile */
    uct_worker_cb_id_t retry;
};

/* UCP's async thread enables and disables progress too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static UCS_LIST_HEAD(guarded_ifaces);

static bool is_tagwire(uct_iface_h iface)
{
    return iface->ops.iface_query == tw_iface_query;
}

/* Returns with the lock held. */
static struct guarded *lock_and_find(uct_iface_h iface)
{
    struct guarded *guarded;

    pthread_mutex_lock(&lock);
    ucs_list_for_each (guarded, &guarded_ifaces, link) {
        if (guarded->iface == iface)
            break;
    }
    return guarded;
}

static struct tw_iface *tagwire_beside(const struct guarded *other)
{
    struct tw_iface *found = NULL;
    struct guarded *guarded;

    pthread_mutex_lock(&lock);
    ucs_list_for_each (guarded, &guarded_ifaces, link) {
        if (guarded->worker == other->worker && is_tagwire(guarded->iface))
            found = tw_iface_of(guarded->iface);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

/*
 * Gives the iface its own calls back, once the list is empty.
 * It is called by the worker's progress.
 */
static unsigned try_release(void *argument)
{
    struct guarded *guarded = argument;
    struct tw_iface *tagwire = tagwire_beside(guarded);
    uct_iface_ops_t *ops = &guarded->iface->ops;

    if (tagwire && !tw_transport_leave_list(tagwire->transport))
        return 1;

    pthread_mutex_lock(&lock);
    const unsigned enabled = guarded->enabled;

    guarded->is_released = true;
    ops->iface_progress = guarded->own_ops.iface_progress;
    uct_worker_progress_unregister_safe(guarded->worker, &guarded->retry);
    pthread_mutex_unlock(&lock);

    if (enabled & (UCT_PROGRESS_SEND | UCT_PROGRESS_RECV))
        guarded->own_ops.iface_progress_enable(guarded->iface, enabled);
    return 1;
}

/* UCP polls an inactive iface by hand, and again for as long as that reports work. */
static unsigned guard_progress(uct_iface_h iface)
{
    struct guarded *guarded = lock_and_find(iface);

    pthread_mutex_unlock(&lock);

    /*
     * It also polls once as the worker opens. No peer knows Tagwire's address yet, so that is safe.
     */
    const struct tw_iface *tagwire = tagwire_beside(guarded);

    return tagwire && tagwire->used ? try_release(guarded) : guarded->own_ops.iface_progress(iface);
}

static void guard_enable(uct_iface_h iface, unsigned flags)
{
    struct guarded *guarded = lock_and_find(iface);
    const bool is_released = guarded->is_released;

    if (!is_released) {
        guarded->enabled |= flags;
        uct_worker_progress_register_safe(guarded->worker, try_release, guarded, 0,
                                          &guarded->retry);
    }
    pthread_mutex_unlock(&lock);
    if (is_released)
        guarded->own_ops.iface_progress_enable(iface, flags);
}

static void guard_disable(uct_iface_h iface, unsigned flags)
{
    struct guarded *guarded = lock_and_find(iface);

    guarded->enabled &= ~flags;
    pthread_mutex_unlock(&lock);
    guarded->own_ops.iface_progress_disable(iface, flags);
}

static void guard_close(uct_iface_h iface)
{
    struct guarded *guarded = lock_and_find(iface);

    ucs_list_del(&guarded->link);
    uct_worker_progress_unregister_safe(guarded->worker, &guarded->retry);
    pthread_mutex_unlock(&lock);
    iface->ops = guarded->own_ops;
    free(guarded);
    uct_iface_close(iface);
}

static bool delivers_messages(uct_iface_h iface)
{
    uct_iface_attr_t attr;

    return uct_iface_query(iface, &attr) != UCS_OK || (attr.cap.flags & UCT_IFACE_FLAG_AM_BCOPY);
}

ucs_status_t tw_list_guard_add(uct_worker_h worker, uct_iface_h iface)
{
    if (!delivers_messages(iface))
        return UCS_OK;

    struct guarded *guarded = malloc(sizeof(*guarded));

    if (!guarded) {
        uct_iface_close(iface);
        return UCS_ERR_NO_MEMORY;
    }
    *guarded = (struct guarded){
        .worker = worker, .iface = iface, .own_ops = iface->ops, .retry = UCS_CALLBACKQ_ID_NULL};
    iface->ops.iface_close = guard_close;
    if (!is_tagwire(iface)) {
        iface->ops.iface_progress = guard_progress;
        iface->ops.iface_progress_enable = guard_enable;
        iface->ops.iface_progress_disable = guard_disable;
    }
    pthread_mutex_lock(&lock);
    ucs_list_add_tail(&guarded_ifaces, &guarded->link);
    pthread_mutex_unlock(&lock);
    return UCS_OK;
}
