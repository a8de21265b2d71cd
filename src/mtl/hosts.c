/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Asks the launcher about the hosts of this job. mpirun tells no process of the hosts that are
 * still empty, but it has a daemon on each, and the daemons form a job that can be listed.
 */
#include "mtl/hosts.h"

#include "mtl/mtl.h"
#include "mtl/pmix.h"
#include "stub/launch.h"

#include <opal/util/argv.h>
#include <semaphore.h>

#if OMPI_MAJOR_VERSION >= 5
static size_t count_daemons(void)
{
    pmix_info_t qualifier, *answers;
    pmix_query_t query = {(char *[]){PMIX_QUERY_PROC_TABLE, NULL}, &qualifier, 1};
    const opal_process_name_t job = {OMPI_PROC_MY_NAME->jobid, OPAL_VPID_WILDCARD};
    size_t answer_count, daemons = 0;
    char *name = NULL;
    int result;

    OPAL_MODEX_RECV_VALUE_OPTIONAL(result, PMIX_SERVER_NSPACE, &job, &name, PMIX_STRING);
    if (result != PMIX_SUCCESS || !name)
        return 0;
    PMIx_Info_load(&qualifier, PMIX_NSPACE, name, PMIX_STRING);
    if (PMIx_Query_info(&query, 1, &answers, &answer_count) == PMIX_SUCCESS) {
        if (answer_count > 0 && answers->value.type == PMIX_DATA_ARRAY)
            daemons = answers->value.data.darray->size;
        PMIX_INFO_FREE(answers, answer_count);
    }
    PMIX_INFO_DESTRUCT(&qualifier);
    free(name);
    return daemons;
}

static bool has_objection(const char *key, bool objects)
{
    pmix_info_t objection;
    pmix_pdata_t found;

    PMIx_Info_load(&objection, key, &objects, PMIX_BOOL);
    if (objects)
        PMIx_Publish(&objection, 1);
    PMIx_Fence(NULL, 0, NULL, 0);
    PMIX_PDATA_CONSTRUCT(&found);
    PMIX_LOAD_KEY(found.key, key);

    const pmix_status_t status = objects ? PMIX_SUCCESS : PMIx_Lookup(&found, 1, NULL, 0);

    /* PRRTE calls it partial when several ranks have published the name. */
    return status == PMIX_SUCCESS || status == PMIX_QUERY_PARTIAL_SUCCESS ||
           status == PMIX_ERR_PARTIAL_SUCCESS;
}
#else
struct answer {
    sem_t given;
    size_t daemons;
};

static void on_answer(int result, opal_list_t *values, void *argument,
                      opal_pmix_release_cbfunc_t release, void *release_argument)
{
    struct answer *answer = argument;

    if (result == OPAL_SUCCESS && values && !opal_list_is_empty(values)) {
        opal_value_t *table = (opal_value_t *)opal_list_get_first(values);

        if (table->type == OPAL_PTR && table->data.ptr)
            answer->daemons = opal_list_get_size(table->data.ptr);
    }
    if (release)
        release(release_argument);
    sem_post(&answer->given);
}

static size_t count_daemons(void)
{
    if (!opal_pmix.query)
        return 0;

    opal_list_t *queries = OBJ_NEW(opal_list_t);
    opal_pmix_query_t *query = OBJ_NEW(opal_pmix_query_t);
    opal_value_t *job = OBJ_NEW(opal_value_t);
    struct answer answer = {0};

    job->key = strdup(OPAL_PMIX_PROCID);
    job->type = OPAL_NAME;
    job->data.name.jobid = ORTE_DAEMON_JOBID(OMPI_PROC_MY_NAME->jobid);
    opal_argv_append_nosize(&query->keys, OPAL_PMIX_QUERY_PROC_TABLE);
    opal_list_append(&query->qualifiers, &job->super);
    opal_list_append(queries, &query->super);

    sem_init(&answer.given, false, 0);
    opal_pmix.query(queries, on_answer, &answer);
    TEMP_FAILURE_RETRY(sem_wait(&answer.given));
    sem_destroy(&answer.given);
    OPAL_LIST_RELEASE(queries);
    return answer.daemons;
}

static bool has_objection(const char *key, bool objects)
{
    opal_list_t *list = OBJ_NEW(opal_list_t);

    if (objects) {
        opal_value_t *objection = OBJ_NEW(opal_value_t);

        objection->key = strdup(key);
        objection->type = OPAL_BOOL;
        objection->data.flag = true;
        opal_list_append(list, &objection->super);
        opal_pmix.publish(list);
    } else {
        opal_pmix_pdata_t *wanted = OBJ_NEW(opal_pmix_pdata_t);

        wanted->value.key = strdup(key);
        opal_list_append(list, &wanted->super);
    }
    opal_pmix.fence(NULL, false);
    objects = objects || opal_pmix.lookup(list, NULL) == OPAL_SUCCESS;
    OPAL_LIST_RELEASE(list);
    return objects;
}
#endif

bool tw_mtl_job_has_ranks_elsewhere(void)
{
    return (size_t)ompi_process_info.num_local_peers + 1 < ompi_process_info.num_procs;
}

/* Only mpirun keeps published names. */
static bool can_publish(void)
{
    return getenv("OMPI_COMM_WORLD_RANK");
}

/* Under srun, all ranks go by what `tagwire run` has found. */
static bool follow_launcher(bool is_willing)
{
    const char *nic = getenv(TW_LAUNCHERS_NIC);

    if (nic && nic[0] && !is_willing) {
        tw_mtl_fail(
            "this host has no NIC that works, and the MTL needs one on each; use --via ucx");
        ompi_rte_abort(EXIT_FAILURE, NULL);
    }
    return nic ? nic[0] : is_willing;
}

bool tw_mtl_job_agrees(bool is_willing)
{
    char key[48];

    if (!tw_mtl_job_has_ranks_elsewhere())
        return is_willing;
    if (!can_publish())
        return follow_launcher(is_willing);
    snprintf(key, sizeof(key), "tagwire.objection.%u", OMPI_PROC_MY_NAME->jobid);
    return !has_objection(key, !is_willing);
}

void tw_mtl_job_refuse(void)
{
    if (can_publish())
        tw_mtl_job_agrees(false);
}

/* Another launcher, such as srun, lists no daemons. */
bool tw_mtl_job_has_other_hosts(void)
{
    return tw_mtl_job_has_ranks_elsewhere() || count_daemons() > 1;
}
