EXTRA_DIST += test/model/assist.pml test/model/models.tap test/model/phase.pml test/model/pull.pml

# The models do not depend on the build, so the one with sanitizers leaves them out.
if !SANITIZERS
TESTS += test/model/models.tap
endif
