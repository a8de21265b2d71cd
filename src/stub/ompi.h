/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Steers Open MPI's choice of a pml. Open MPI stops if a component that was named cannot be used,
 * so none is named: the others are ranked lower, and ob1 remains for a job that Tagwire cannot
 * take.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TW_OMPI_PML         "OMPI_MCA_pml"
#define TW_OMPI_PML_VIA_UCX "^cm"
#define TW_OMPI_PML_VIA_MTL "^none"

#define TW_OMPI_MTL     "OMPI_MCA_mtl"
#define TW_OMPI_OUR_MTL "tagwire"

/*
 * On a device that Open MPI does not know, pml ucx has priority 19. Making the device known would
 * raise that, but would also give Open MPI 5's windows to osc ucx.
 */
#define TW_OMPI_OB1_PRIORITY "OMPI_MCA_pml_ob1_priority"
#define TW_OMPI_BELOW_UCX    "18"

/*
 * pml ucx declines unless UCP has a transport from this list. All ranks must take the same pml, so
 * a rank that has lost the stub must accept any transport. "^none" means the same as "any", but no
 * user types it, so the stub can tell that `tagwire run` set it.
 */
#define TW_OMPI_UCX_TLS "OMPI_MCA_pml_ucx_tls"
#define TW_OMPI_ANY_TLS "^none"

/* Open MPI's opal_class_t, up to the size of an instance. */
struct opal_class {
    void *name, *parent, *construct, *destruct;
    int is_initialized, depth;
    void *constructors, *destructors;
    size_t size;
};

bool tw_ompi_is_loaded(void);

/* One of Open MPI's predefined handles, or NULL under another MPI. */
void *tw_ompi_find_variable(const char *name);

/* Whether the job was started with `mpirun --with-ft ulfm`, or with the setting that this makes. */
bool tw_ompi_tolerates_faults(void);

/* Before MPI_Init: has Open MPI take Tagwire if the user's lists admit it and it really opens. */
void tw_ompi_prefer_tagwire(void);

/* Before MPI_Init: leaves the choice to Open MPI and the user. */
void tw_ompi_stand_aside(void);

/* Whether ENTRY, of the form NAME=VALUE, is one of the above. */
bool tw_ompi_is_steering(const char *entry);

/* The name of the variable by which the user has ruled out the route, or NULL. */
const char *tw_ompi_find_exclusion(void);

/* Has MPI_Finalize stop Open MPI's calls of PROGRESS, before it frees the communicators. */
void tw_ompi_stop_progress_at_finalize(void *progress);

/* These follow MPI_Init, and each makes up for ob1's absence. Under another MPI they do nothing. */
void tw_ompi_protect_requests(void);
void tw_ompi_protect_finalize(void);
void tw_ompi_share_cores(void);
void tw_ompi_supply_revoke(void);
