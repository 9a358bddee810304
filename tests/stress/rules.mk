.PHONY: stress
stress: hosts
	$(QUIET)$(PYTEST) tests/stress $(ARGS)

-include tests/stress/soak.mk
