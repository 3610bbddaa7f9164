libstatspool_a_SOURCES += \
	%D%/encode.c %D%/encode.h \
	%D%/intake.c %D%/intake.h \
	%D%/parse.c %D%/parse.h %D%/parts.c %D%/scan.h
