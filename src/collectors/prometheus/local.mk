libstatspool_a_SOURCES += \
	%D%/exposition.c %D%/exposition.h \
	%D%/prometheus.c %D%/prometheus.h \
	%D%/scrape.c %D%/scrape.h
