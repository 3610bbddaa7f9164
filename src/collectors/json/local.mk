libstatspool_a_SOURCES += \
	%D%/document.c %D%/document.h \
	%D%/json.c %D%/json.h \
	%D%/mapper.c %D%/mapper.h \
	%D%/mapping.c %D%/mapping.h \
	%D%/path.c %D%/path.h \
	%D%/selector.c %D%/selector.h \
	%D%/source.c %D%/source.h

check_PROGRAMS += tests/unit/test_json
