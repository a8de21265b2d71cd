/* SPDX-License-Identifier: BSD-3-Clause */
/* Confines a fuzzer, and throws its dice. */

#include "test/fuzz/fuzz.h"

#include <stdio.h>
#include <unistd.h>

#define SKIPPED 77
#define CONFINED                                                                                   \
    "unshare", "--map-root-user", "--ipc", "--net", "--pid", "--mount-proc", "--kill-child"
#define INSIDE "TAGWIRE_FUZZ_IS_CONFINED"

unsigned fuzz_rounds;
static uint64_t seed;

static _Noreturn void restart_confined(int argc, char **argv)
{
    /* NOLINTNEXTLINE(cert-env33-c): a fixed command */
    if (system("unshare --map-root-user --ipc --net --pid --mount-proc --fork true") != 0) {
        puts("skipped: this user may not create namespaces");
        exit(SKIPPED);
    }
    setenv(INSIDE, "y", true);
    execlp("unshare", CONFINED, argv[0], argc > 1 ? argv[1] : NULL, argc > 2 ? argv[2] : NULL,
           NULL);
    perror("unshare");
    exit(EXIT_FAILURE);
}

void fuzz_start(int argc, char **argv, unsigned rounds)
{
    if (!getenv(INSIDE) || getpid() != 1)
        restart_confined(argc, argv);
    fuzz_rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : rounds;
    seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
}

void fuzz_give_up(const struct tw_error *error)
{
    fprintf(stderr, "%s\n", error->text);
    exit(EXIT_FAILURE);
}

uint32_t fuzz_below(uint32_t bound)
{
    return random_below(&seed, bound);
}

void fuzz_mutate(void *bytes, size_t length)
{
    for (unsigned count = length ? fuzz_below(4) : 0; count > 0; count--) {
        uint8_t *byte = (uint8_t *)bytes + fuzz_below(length);
        const uint8_t flipped = *byte ^ 1 << fuzz_below(8);
        const uint8_t values[] = {flipped, flipped, *byte + 1, *byte - 1, 0, 0xff, fuzz_below(256)};

        *byte = values[fuzz_below(TW_COUNT(values))];
    }
}

void fuzz_require_mix(unsigned refused)
{
    print_message("%u of %u refused\n", refused, fuzz_rounds);
    assert_in_range(refused, fuzz_rounds / 50, fuzz_rounds - fuzz_rounds / 50);
}
