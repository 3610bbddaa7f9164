check_PROGRAMS += \
	%D%/unit/test_base \
	%D%/unit/test_config \
	%D%/unit/test_line \
	%D%/unit/test_subprocess \
	%D%/unit/test_schedule \
	%D%/unit/test_url

EXTRA_DIST += %D%/run %D%/fuzz %D%/system $(srcdir)/%D%/unit/*.h

# For tests/fuzz/run, in a build made with clang.
fuzz-target: libstatspool.a
	$(COMPILE) -fsanitize=fuzzer -o fuzz/$(NAME) $(srcdir)/%D%/fuzz/fuzz_$(NAME).c $(statspool_LDADD)

# For clang-tidy.
print-flags:
	@printf '%s\n' $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS) -std=gnu11

.PHONY: fuzz-target print-flags
