/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * `tagwire run --stats` has to outlive its command to print the summary. So it runs the command as
 * a child, and behaves towards its own parent as the command does.
 */
#pragma once

/* Passes signals on to the command, and ends with its exit status or by its signal. */
_Noreturn void tw_supervise(char **argv);
