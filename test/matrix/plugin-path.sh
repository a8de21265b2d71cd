# SPDX-License-Identifier: BSD-3-Clause
# MPI on the transport as UCX 1.22 loads it by itself, without `tagwire run`.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

launch_plugin_path()
{
    local env="UCX_PLUGIN_PATH=$build/.libs UCX_TLS=tagwire UCX_TAGWIRE_STATS=y $env"

    launch_stock
}

row run_semantics stack=ompi5 launcher=launch_plugin_path nonzero=nic_matched full=y
