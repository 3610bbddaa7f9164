libstatspool_a_SOURCES += \
	%D%/catalogue.c %D%/catalogue.h \
	%D%/quantity.c %D%/quantity.h
