# SPDX-License-Identifier: BSD-3-Clause
# Makes the builds under build/. Source it with the top of the tree as working directory.
# shellcheck shell=bash

# `make check-full` gets here too, and its jobs and variables are not meant for these builds.
unset MAKEFLAGS MFLAGS MAKELEVEL

# Sets $source_dir. Automake cannot build out of a tree that is configured itself, so that is copied.
build_prepare()
{
    source_dir=$PWD
    [[ -x configure ]] || ./autogen.sh || return
    if [[ -f config.status ]]; then
        source_dir=$PWD/build/source
        mkdir -p build && make -s distdir distdir="$source_dir"
    fi
}

# build_configure NAME [OPTION]...: configures build/NAME, unless that was done in the same way.
build_configure()
{
    # Backtraces need only lines, and describing the variables of inlined code is slow.
    local command=("$source_dir/configure" --quiet --enable-werror CFLAGS='-O2 -g1' "${@:2}")
    local dir=build/$1

    [[ ! -f $dir/Makefile || $(cat "$dir/configured" 2>/dev/null) != "${command[*]}" ]] || return 0
    rm -rf "$dir" && mkdir -p "$dir" && (cd "$dir" && "${command[@]}") &&
        echo "${command[*]}" >"$dir/configured"
}

# build_make NAME [TARGET]...
build_make()
{
    make --silent --no-print-directory -j"$(nproc)" -C "build/$1" LIBTOOLFLAGS=--silent V=1 "${@:2}"
}
