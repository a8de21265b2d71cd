TESTS += test/model/models.tap
EXTRA_DIST += test/model/assist.pml test/model/front.pml test/model/halves.pml \
	test/model/lane.pml test/model/models.tap test/model/permit.pml test/model/phase.pml \
	test/model/pull.pml
