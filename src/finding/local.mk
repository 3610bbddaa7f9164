libstatspool_a_SOURCES += %D%/finding.c %D%/finding.h
