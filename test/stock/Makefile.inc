EXTRA_DIST += test/stock/hpcc.sh test/stock/hpccinf.txt test/stock/perftest.sh
