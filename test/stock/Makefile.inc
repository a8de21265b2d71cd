EXTRA_DIST += test/stock/applications.sh test/stock/hpcc.sh test/stock/hpccinf.txt \
	test/stock/perftest.sh
