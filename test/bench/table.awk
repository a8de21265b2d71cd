# SPDX-License-Identifier: BSD-3-Clause
# Turns lines of "COLUMN WORKLOAD NANOSECONDS" into medians and ratios. Columns 0 and 1 are stock.

function median(column, workload,    n) {
    n = count[column, workload]
    return (sorted[column, workload, int((n + 1) / 2)] + sorted[column, workload, int(n / 2) + 1]) / 2
}

{
    if (!($2 in seen))
        workloads[seen[$2] = ++rows] = $2
    for (i = ++count[$1, $2]; i > 1 && sorted[$1, $2, i - 1] > $3 + 0; i--)
        sorted[$1, $2, i] = sorted[$1, $2, i - 1]
    sorted[$1, $2, i] = $3 + 0
}

END {
    printf "%-18s %10s %10s", "workload", "ob1", "ucx-sm"
    for (column = 2; column < columns; column++)
        printf " %10s %6s", "tagwire" (columns > 3 ? column - 1 : ""), "ratio"
    print ""
    for (row = 1; row <= rows; row++) {
        name = workloads[row]
        ob1 = median(0, name)
        sm = median(1, name)
        printf "%-18s %10.0f %10.0f", name, ob1, sm
        for (column = 2; column < columns; column++)
            printf " %10.0f %6.2f", median(column, name), median(column, name) / (ob1 < sm ? ob1 : sm)
        print ""
    }
}
