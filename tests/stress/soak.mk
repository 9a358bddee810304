# make soak: ten minutes of redis with rotation and random control commands. ARGS=--help shows the options.

.PHONY: soak
soak: hosts
	$(QUIET)TEST_BUILD=$(BUILD) PYTHONPATH=tests:tests/e2e $(PYTHON) tests/stress/soak.py $(ARGS)
